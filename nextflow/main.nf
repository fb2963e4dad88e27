#!/usr/bin/env nextflow
// From intensities to scored calls, or one stage of that. See docs/nextflow.md.

include { INTENSITYIO_SIMULATE } from './modules/intensityio/simulate/main'
include { BWA_INDEX            } from './modules/bwa/index/main'
include { BWA_MEM              } from './modules/bwa/mem/main'
include { SAMTOOLS_SORT        } from './modules/samtools/sort/main'
include { POOLMERGE            } from './modules/poolmerge/main'
include { VCFEVAL              } from './modules/vcfeval/main'
include { BASECALL             } from './workflows/basecall'
include { MAPQ                 } from './workflows/mapq'
include { POOLED               } from './workflows/pooled'

def optionalFile(name) {
    return name ? file(name, checkIfExists: true) : []
}

// Sample names reach pool-merge in a file, never in a command.
def sheetRow(meta, bam) {
    def cells = [meta.id, meta.pool ?: 'pool1', bam.name]
    return cells.collect { cell -> '"' + cell.replace('"', '""') + '"' }.join(',')
}

workflow {
    if (!(params.step in ['all', 'basecall', 'mapq', 'pooled'])) {
        error("--step is all, basecall, mapq or pooled, not '${params.step}'")
    }
    if (!params.input || (!params.fasta && params.step != 'basecall')) {
        error('Give --input, and --fasta unless the step is basecall')
    }
    def sheet = file(params.input, checkIfExists: true)
    ch_input = channel.of(sheet)
        .splitCsv(header: true, strip: true, quote: '"')
        .map { row ->
            if (!row.sample || !row.path) {
                error("${sheet}: every row needs the columns sample and path")
            }
            def path = row.path.contains('://') ? row.path : sheet.parent.resolve(row.path)
            [[id: row.sample, pool: row.pool], file(path, checkIfExists: true)]
        }
    ch_fasta = channel.value([[id: 'reference'], optionalFile(params.fasta)])

    ch_alignments = ch_input
    if (params.step in ['all', 'basecall']) {
        ch_runs = ch_input
        if (params.simulate.toString() == 'true') {
            INTENSITYIO_SIMULATE(ch_input)
            ch_runs = INTENSITYIO_SIMULATE.out.run
        }
        ch_control = channel.value([[id: 'control'], optionalFile(params.control)])
        BASECALL(ch_runs, ch_control, params.train_tiles as Integer)
    }
    if (params.step in ['all', 'mapq']) {
        BWA_INDEX(ch_fasta)
        if (params.step == 'all') {
            BWA_MEM(BASECALL.out.reads, BWA_INDEX.out.index)
            ch_alignments = BWA_MEM.out.bam
        }
        MAPQ(ch_alignments, ch_fasta, BWA_INDEX.out.index)
    }
    if (params.step == 'all') {
        SAMTOOLS_SORT(MAPQ.out.bam)
        ch_sheet = SAMTOOLS_SORT.out.bam
            .map { meta, bam -> sheetRow(meta, bam) }
            .toSortedList()
            .map { rows -> (['sample,pool,path'] + rows).join('\n') }
            .collectFile(name: 'samples.csv', newLine: true)
        ch_sorted = SAMTOOLS_SORT.out.bam.map { _meta, bam -> bam }.toSortedList { a, b -> a.name <=> b.name }
        ch_merging = ch_sheet
            .combine(ch_sorted.map { bams -> [bams] })
            .map { rows, bams -> [[id: 'cohort'], rows, bams] }
        POOLMERGE(ch_merging, ch_fasta)
        ch_alignments = POOLMERGE.out.bam
    }
    if (params.step in ['all', 'pooled']) {
        POOLED(ch_alignments, ch_fasta, params.region_bases as Long)
        if (params.truth) {
            ch_truth = channel.value([[id: 'truth'], optionalFile(params.truth), optionalFile(params.confident)])
            VCFEVAL(POOLED.out.vcf, ch_fasta, ch_truth)
        }
    }

    channel.topic('versions')
        .map { _process, tool, version -> "${tool}\t${version}".toString() }
        .unique()
        .collectFile(name: 'versions.tsv', newLine: true, sort: true, storeDir: params.outdir)
}
