process SAMTOOLS_INDEX {
    tag "${meta.id}"
    label 'process_single'

    input:
    tuple val(meta), path(bam)

    output:
    tuple val(meta), path('*.{csi,crai}'), emit: index
    tuple val("${task.process}"), val('samtools'), eval('samtools --version | sed -n "1s/.* //p"'), topic: versions, emit: versions

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    """
    samtools index -c ${args} ${bam}
    """

    stub:
    """
    touch ${bam}.csi
    """
}
