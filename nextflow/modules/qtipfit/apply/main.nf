process QTIPFIT_APPLY {
    tag "${meta.id}"
    label 'process_low'

    input:
    tuple val(meta), path(bam)
    tuple val(meta2), path(fasta)
    tuple val(meta3), path(repeats)
    tuple val(meta4), path(model)

    output:
    tuple val(meta), path('*.mapq.bam'), emit: bam
    tuple val(meta), path('*_mqc.json'), emit: stats
    tuple val("${task.process}"), val('qtip-fit'), eval('qtip-fit --version | sed -n "1s/.* //p"'), topic: versions, emit: versions

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    def prefix = (task.ext.prefix ?: meta.id).toString().replaceAll('[^\\w.-]', '_')
    def with_repeats = repeats ? "--repeats ${repeats}" : ''
    """
    qtip-fit --reference ${fasta} ${with_repeats} --model ${model} \\
        --threads ${task.cpus} --stats ${prefix}.qtip_fit_mqc.json ${args} -o ${prefix}.mapq.bam ${bam}
    """

    stub:
    def prefix = (task.ext.prefix ?: meta.id).toString().replaceAll('[^\\w.-]', '_')
    """
    touch ${prefix}.mapq.bam
    touch ${prefix}.qtip_fit_mqc.json
    """
}
