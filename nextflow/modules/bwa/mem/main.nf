process BWA_MEM {
    tag "${meta.id}"
    label 'process_aligner'

    input:
    tuple val(meta), path(reads)
    tuple val(meta2), path(index)

    output:
    tuple val(meta), path('*.aligned.bam'), emit: bam
    tuple val("${task.process}"), val('bwa'), eval('bwa 2>&1 | sed -n "s/^Version: //p" || true'), topic: versions, emit: versions

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    def prefix = (task.ext.prefix ?: meta.id).toString().replaceAll('[^\\w.-]', '_')
    """
    bwa mem -p -K 10000000 -t ${task.cpus} ${args} ${index}/genome ${reads} |
        samtools view -1 -o ${prefix}.aligned.bam
    """

    stub:
    def prefix = (task.ext.prefix ?: meta.id).toString().replaceAll('[^\\w.-]', '_')
    """
    touch ${prefix}.aligned.bam
    """
}
