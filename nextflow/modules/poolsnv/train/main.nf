process POOLSNV_TRAIN {
    tag "${meta.id}"
    label 'process_low'

    input:
    tuple val(meta), path(bams), path(indexes)
    tuple val(meta2), path(fasta)

    output:
    tuple val(meta), path('*.pools.model'), emit: model
    tuple val("${task.process}"), val('pool-snv'), eval('pool-snv --version | sed -n "1s/.* //p"'), topic: versions, emit: versions

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    def prefix = (task.ext.prefix ?: meta.id).toString().replaceAll('[^\\w.-]', '_')
    """
    pool-snv train --reference ${fasta} --threads ${task.cpus} ${args} -o ${prefix}.pools.model ${bams}
    """

    stub:
    def prefix = (task.ext.prefix ?: meta.id).toString().replaceAll('[^\\w.-]', '_')
    """
    touch ${prefix}.pools.model
    """
}
