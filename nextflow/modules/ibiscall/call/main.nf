process IBISCALL_CALL {
    tag "${meta.id}"
    label 'process_medium'

    input:
    tuple val(meta), path(tiles), path(model)

    output:
    tuple val(meta), path('*.fq.gz'), emit: reads
    tuple val(meta), path('*_mqc.json'), emit: stats
    tuple val("${task.process}"), val('ibis-call'), eval('ibis-call --version | sed -n "1s/.* //p"'), topic: versions, emit: versions

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    def prefix = (task.ext.prefix ?: meta.id).toString().replaceAll('[^\\w.-]', '_')
    def with_model = model ? "--model ${model}" : ''
    """
    ibis-call ${with_model} --threads ${task.cpus} --stats ${prefix}.ibis_call_mqc.json ${args} \\
        -o ${prefix}.fq.gz ${tiles}
    """

    stub:
    def prefix = (task.ext.prefix ?: meta.id).toString().replaceAll('[^\\w.-]', '_')
    """
    gzip < /dev/null > ${prefix}.fq.gz
    touch ${prefix}.ibis_call_mqc.json
    """
}
