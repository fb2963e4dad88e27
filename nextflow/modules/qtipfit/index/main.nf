process QTIPFIT_INDEX {
    tag "${meta.id}"
    label 'process_genome'

    input:
    tuple val(meta), path(fasta)

    output:
    tuple val(meta), path('*.repeats'), emit: repeats
    tuple val("${task.process}"), val('qtip-fit'), eval('qtip-fit --version | sed -n "1s/.* //p"'), topic: versions, emit: versions

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    def prefix = (task.ext.prefix ?: meta.id).toString().replaceAll('[^\\w.-]', '_')
    """
    qtip-fit index --reference ${fasta} --threads ${task.cpus} ${args} -o ${prefix}.repeats
    """

    stub:
    def prefix = (task.ext.prefix ?: meta.id).toString().replaceAll('[^\\w.-]', '_')
    """
    touch ${prefix}.repeats
    """
}
