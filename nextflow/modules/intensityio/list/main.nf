process INTENSITYIO_LIST {
    tag "${meta.id}"
    label 'process_single'

    input:
    tuple val(meta), path(run)

    output:
    tuple val(meta), path('*.tiles.tsv'), emit: tiles
    tuple val("${task.process}"), val('intensity-io'), eval('intensity-io --version | sed -n "1s/.* //p"'), topic: versions, emit: versions

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    def prefix = (task.ext.prefix ?: meta.id).toString().replaceAll('[^\\w.-]', '_')
    """
    intensity-io list ${args} -o ${prefix}.tiles.tsv ${run}
    """

    stub:
    def prefix = (task.ext.prefix ?: meta.id).toString().replaceAll('[^\\w.-]', '_')
    """
    printf '1\\t1101\\n' > ${prefix}.tiles.tsv
    """
}
