process INTENSITYIO_READ {
    tag "${meta.id}"
    label 'process_single'

    input:
    tuple val(meta), path(run), val(lane), val(tile)

    output:
    tuple val(meta), path('*.tiles'), emit: tiles
    tuple val(meta), path('*_mqc.json'), emit: stats
    tuple val("${task.process}"), val('intensity-io'), eval('intensity-io --version | sed -n "1s/.* //p"'), topic: versions, emit: versions

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    def prefix = (task.ext.prefix ?: meta.id).toString().replaceAll('[^\\w.-]', '_')
    def lanes = lane ? "--lanes ${lane}" : ''
    def tiles = tile ? "--tiles ${tile}" : ''
    """
    intensity-io read ${lanes} ${tiles} --threads ${task.cpus} --stats ${prefix}.intensity_io_mqc.json ${args} -o ${prefix}.tiles ${run}
    """

    stub:
    def prefix = (task.ext.prefix ?: meta.id).toString().replaceAll('[^\\w.-]', '_')
    """
    touch ${prefix}.tiles
    touch ${prefix}.intensity_io_mqc.json
    """
}
