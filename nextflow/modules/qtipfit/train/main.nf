process QTIPFIT_TRAIN {
    tag "${meta.id}"
    label 'process_low'

    input:
    tuple val(meta), path(bam)
    tuple val(meta2), path(fasta)
    tuple val(meta3), path(repeats)

    output:
    tuple val(meta), path('*.mapq.model'), emit: model
    tuple val("${task.process}"), val('qtip-fit'), eval('qtip-fit --version | sed -n "1s/.* //p"'), topic: versions, emit: versions

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    def prefix = (task.ext.prefix ?: meta.id).toString().replaceAll('[^\\w.-]', '_')
    def with_repeats = repeats ? "--repeats ${repeats}" : ''
    """
    qtip-fit train --reference ${fasta} ${with_repeats} \\
        --threads ${task.cpus} ${args} -o ${prefix}.mapq.model ${bam}
    """

    stub:
    def prefix = (task.ext.prefix ?: meta.id).toString().replaceAll('[^\\w.-]', '_')
    """
    touch ${prefix}.mapq.model
    """
}
