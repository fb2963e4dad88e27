process POOLMERGE {
    tag "${meta.id}"
    label 'process_low'

    input:
    tuple val(meta), path(sheet), path(bams)
    tuple val(meta2), path(fasta)

    output:
    tuple val(meta), path('*.pools.bam'), emit: bam
    tuple val(meta), path('*_mqc.json'), emit: stats
    tuple val("${task.process}"), val('pool-merge'), eval('pool-merge --version | sed -n "1s/.* //p"'), topic: versions, emit: versions

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    def prefix = (task.ext.prefix ?: meta.id).toString().replaceAll('[^\\w.-]', '_')
    """
    pool-merge --reference ${fasta} --threads ${task.cpus} --stats ${prefix}.pool_merge_mqc.json ${args} \\
        -o ${prefix}.pools.bam ${sheet}
    """

    stub:
    def prefix = (task.ext.prefix ?: meta.id).toString().replaceAll('[^\\w.-]', '_')
    """
    touch ${prefix}.pools.bam
    touch ${prefix}.pool_merge_mqc.json
    """
}
