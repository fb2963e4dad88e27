process CAT_FASTQ {
    tag "${meta.id}"
    label 'process_single'

    input:
    tuple val(meta), path(parts)

    output:
    tuple val(meta), path('*.reads.fq.gz'), emit: reads
    tuple val("${task.process}"), val('cat'), eval('cat --version | sed -n "1s/.* //p"'), topic: versions, emit: versions

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    def prefix = (task.ext.prefix ?: meta.id).toString().replaceAll('[^\\w.-]', '_')
    """
    cat ${args} ${parts} > ${prefix}.reads.fq.gz
    """

    stub:
    def prefix = (task.ext.prefix ?: meta.id).toString().replaceAll('[^\\w.-]', '_')
    """
    gzip < /dev/null > ${prefix}.reads.fq.gz
    """
}
