process VCFEVAL {
    tag "${meta.id}"
    label 'process_low'

    input:
    tuple val(meta), path(calls)
    tuple val(meta2), path(fasta)
    tuple val(meta3), path(truth), path(confident)

    output:
    tuple val(meta), path('*.scores.tsv'), emit: scores
    tuple val(meta), path('*.report.html'), emit: report
    tuple val(meta), path('*_mqc.json'), emit: stats
    tuple val("${task.process}"), val('vcf-eval'), eval('vcf-eval --version | sed -n "1s/.* //p"'), topic: versions, emit: versions

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    def prefix = (task.ext.prefix ?: meta.id).toString().replaceAll('[^\\w.-]', '_')
    def with_confident = confident ? "--confident ${confident}" : ''
    """
    vcf-eval --reference ${fasta} --truth ${truth} ${with_confident} --html ${prefix}.report.html \\
        --threads ${task.cpus} --stats ${prefix}.vcf_eval_mqc.json ${args} -o ${prefix}.scores.tsv ${calls}
    """

    stub:
    def prefix = (task.ext.prefix ?: meta.id).toString().replaceAll('[^\\w.-]', '_')
    """
    touch ${prefix}.scores.tsv ${prefix}.report.html
    touch ${prefix}.vcf_eval_mqc.json
    """
}
