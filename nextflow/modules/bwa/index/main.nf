process BWA_INDEX {
    tag "${meta.id}"
    label 'process_genome'

    input:
    tuple val(meta), path(fasta)

    output:
    tuple val(meta), path('*.bwa'), emit: index
    tuple val("${task.process}"), val('bwa'), eval('bwa 2>&1 | sed -n "s/^Version: //p" || true'), topic: versions, emit: versions

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    def prefix = (task.ext.prefix ?: meta.id).toString().replaceAll('[^\\w.-]', '_')
    """
    mkdir ${prefix}.bwa
    bwa index ${args} -p ${prefix}.bwa/genome ${fasta}
    """

    stub:
    def prefix = (task.ext.prefix ?: meta.id).toString().replaceAll('[^\\w.-]', '_')
    """
    mkdir ${prefix}.bwa
    """
}
