process BCFTOOLS_CONCAT {
    tag "${meta.id}"
    label 'process_single'

    input:
    tuple val(meta), path(parts)

    output:
    tuple val(meta), path('*.calls.vcf.gz'), emit: vcf
    tuple val("${task.process}"), val('bcftools'), eval('bcftools --version | sed -n "1s/.* //p"'), topic: versions, emit: versions

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    def prefix = (task.ext.prefix ?: meta.id).toString().replaceAll('[^\\w.-]', '_')
    """
    bcftools concat ${args} -Oz -o ${prefix}.calls.vcf.gz ${parts}
    """

    stub:
    def prefix = (task.ext.prefix ?: meta.id).toString().replaceAll('[^\\w.-]', '_')
    """
    gzip < /dev/null > ${prefix}.calls.vcf.gz
    """
}
