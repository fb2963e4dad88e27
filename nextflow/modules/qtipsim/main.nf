process QTIPSIM {
    tag "${meta.id}"
    label 'process_low'

    input:
    tuple val(meta), path(bam)
    tuple val(meta2), path(fasta)
    tuple val(meta3), path(repeats)

    output:
    tuple val(meta), path('*.tandem.fq'), emit: reads
    tuple val(meta), path('*_mqc.json'), emit: stats
    tuple val("${task.process}"), val('qtip-sim'), eval('qtip-sim --version | sed -n "1s/.* //p"'), topic: versions, emit: versions

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    def prefix = (task.ext.prefix ?: meta.id).toString().replaceAll('[^\\w.-]', '_')
    def with_repeats = repeats ? "--repeats ${repeats}" : ''
    """
    qtip-sim --reference ${fasta} ${with_repeats} \\
        --threads ${task.cpus} --stats ${prefix}.qtip_sim_mqc.json ${args} -o ${prefix}.tandem.fq ${bam}
    """

    stub:
    def prefix = (task.ext.prefix ?: meta.id).toString().replaceAll('[^\\w.-]', '_')
    """
    touch ${prefix}.tandem.fq
    touch ${prefix}.qtip_sim_mqc.json
    """
}
