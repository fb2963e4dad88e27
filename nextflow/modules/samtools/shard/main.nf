process SAMTOOLS_SHARD {
    tag "${meta.id}"
    label 'process_single'

    input:
    tuple val(meta), path(bam), val(bases)

    output:
    tuple val(meta), path('*.shard.bed'), emit: beds
    tuple val("${task.process}"), val('samtools'), eval('samtools --version | sed -n "1s/.* //p"'), topic: versions, emit: versions

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    def prefix = (task.ext.prefix ?: meta.id).toString().replaceAll('[^\\w.-]', '_')
    """
    samtools view -H ${args} ${bam} | awk -F '\\t' -v size=${bases} -v prefix=${prefix} '
        \$1 == "@SQ" {
            for (i = 2; i <= NF; i++) field[substr(\$i, 1, 2)] = substr(\$i, 4)
            for (start = 0; start < field["LN"] + 0; start = end) {
                end = start + size - done % size
                if (end > field["LN"] + 0) end = field["LN"] + 0
                file = sprintf("%s.%06d.shard.bed", prefix, done / size)
                printf "%s\\t%d\\t%d\\n", field["SN"], start, end >> file
                close(file)
                done += end - start
            }
        }'
    """

    stub:
    def prefix = (task.ext.prefix ?: meta.id).toString().replaceAll('[^\\w.-]', '_')
    """
    touch ${prefix}.000000.shard.bed
    """
}
