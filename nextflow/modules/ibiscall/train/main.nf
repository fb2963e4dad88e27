process IBISCALL_TRAIN {
    tag "${meta.id}"
    label 'process_medium'

    input:
    tuple val(meta), path(tiles)
    tuple val(meta2), path(control)

    output:
    tuple val(meta), path('*.model'), emit: model
    tuple val("${task.process}"), val('ibis-call'), eval('ibis-call --version | sed -n "1s/.* //p"'), topic: versions, emit: versions

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    def prefix = (task.ext.prefix ?: meta.id).toString().replaceAll('[^\\w.-]', '_')
    def with_control = control ? "--control ${control}" : ''
    """
    cat ${tiles} | ibis-call train ${with_control} --threads ${task.cpus} ${args} -o ${prefix}.bases.model
    """

    stub:
    def prefix = (task.ext.prefix ?: meta.id).toString().replaceAll('[^\\w.-]', '_')
    """
    touch ${prefix}.bases.model
    """
}
