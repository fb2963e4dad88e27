process INTENSITYIO_SIMULATE {
    tag "${meta.id}"
    label 'process_low'

    input:
    tuple val(meta), path(fasta)

    output:
    tuple val(meta), path('*.run'), emit: run
    tuple val("${task.process}"), val('intensity-io'), eval('intensity-io --version | sed -n "1s/.* //p"'), topic: versions, emit: versions

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    def prefix = (task.ext.prefix ?: meta.id).toString().replaceAll('[^\\w.-]', '_')
    """
    intensity-io simulate --reference ${fasta} --threads ${task.cpus} ${args} |
        intensity-io write --format cif-cycles -o ${prefix}.run
    """

    stub:
    def prefix = (task.ext.prefix ?: meta.id).toString().replaceAll('[^\\w.-]', '_')
    """
    mkdir ${prefix}.run
    """
}
