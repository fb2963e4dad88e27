process SAMTOOLS_SORT {
    tag "${meta.id}"
    label 'process_medium'

    input:
    tuple val(meta), path(bam)

    output:
    tuple val(meta), path('*.sorted.bam'), emit: bam
    tuple val("${task.process}"), val('samtools'), eval('samtools --version | sed -n "1s/.* //p"'), topic: versions, emit: versions

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    def prefix = (task.ext.prefix ?: meta.id).toString().replaceAll('[^\\w.-]', '_')
    """
    samtools sort -@ ${task.cpus} ${args} -o ${prefix}.sorted.bam ${bam}
    """

    stub:
    def prefix = (task.ext.prefix ?: meta.id).toString().replaceAll('[^\\w.-]', '_')
    """
    touch ${prefix}.sorted.bam
    """
}
