// Mapping quality: train once, scatter by file. The files may be samples or chunks of one, but must
// come from the same aligner, options and kind of library. For another aligner, replace BWA_MEM.

include { QTIPFIT_INDEX } from '../modules/qtipfit/index/main'
include { QTIPSIM       } from '../modules/qtipsim/main'
include { BWA_MEM       } from '../modules/bwa/mem/main'
include { QTIPFIT_TRAIN } from '../modules/qtipfit/train/main'
include { QTIPFIT_APPLY } from '../modules/qtipfit/apply/main'

workflow MAPQ {
    take:
    ch_bams  // [meta, BAM or CRAM]
    ch_fasta // value: [meta, FASTA]
    ch_index // value: [meta, folder from BWA_INDEX]

    main:
    QTIPFIT_INDEX(ch_fasta)
    // The first by name, so that the model does not depend on which task ends first.
    ch_example = ch_bams
        .toSortedList { a, b -> a[0].id <=> b[0].id }
        .map { bams -> [[id: 'tandem'], bams[0][1]] }
    QTIPSIM(ch_example, ch_fasta, QTIPFIT_INDEX.out.repeats)
    BWA_MEM(QTIPSIM.out.reads, ch_index)
    QTIPFIT_TRAIN(BWA_MEM.out.bam, ch_fasta, QTIPFIT_INDEX.out.repeats)
    QTIPFIT_APPLY(ch_bams, ch_fasta, QTIPFIT_INDEX.out.repeats, QTIPFIT_TRAIN.out.model)

    emit:
    bam   = QTIPFIT_APPLY.out.bam   // [meta, BAM]
    model = QTIPFIT_TRAIN.out.model // value: [meta, model]
}
