process POOLSNV_CALL {
    tag "${meta.id}"
    label 'process_low'

    input:
    tuple val(meta), path(bams), path(indexes), path(targets)
    tuple val(meta2), path(fasta)
    tuple val(meta3), path(model)

    output:
    tuple val(meta), path('*.part.vcf.gz'), emit: vcf
    tuple val(meta), path('*_mqc.json'), emit: stats
    tuple val("${task.process}"), val('pool-snv'), eval('pool-snv --version | sed -n "1s/.* //p"'), topic: versions, emit: versions

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    def prefix = (task.ext.prefix ?: meta.id).toString().replaceAll('[^\\w.-]', '_')
    def with_targets = targets ? "--targets ${targets}" : ''
    def with_model = model ? "--model ${model}" : ''
    """
    pool-snv --reference ${fasta} ${with_targets} ${with_model} \\
        --threads ${task.cpus} --stats ${prefix}.pool_snv_mqc.json ${args} -o ${prefix}.part.vcf.gz ${bams}
    """

    stub:
    def prefix = (task.ext.prefix ?: meta.id).toString().replaceAll('[^\\w.-]', '_')
    """
    gzip < /dev/null > ${prefix}.part.vcf.gz
    touch ${prefix}.pool_snv_mqc.json
    """
}
