// Pooled calling: train once, scatter by region, concatenate.

include { SAMTOOLS_INDEX  } from '../modules/samtools/index/main'
include { SAMTOOLS_SHARD  } from '../modules/samtools/shard/main'
include { POOLSNV_TRAIN   } from '../modules/poolsnv/train/main'
include { POOLSNV_CALL    } from '../modules/poolsnv/call/main'
include { BCFTOOLS_CONCAT } from '../modules/bcftools/concat/main'

workflow POOLED {
    take:
    ch_bams      // [meta, sorted BAM or CRAM of one pool or several]; all are called jointly
    ch_fasta     // value: [meta, FASTA]
    region_bases // the bases that one task calls

    main:
    SAMTOOLS_INDEX(ch_bams)
    ch_pools = ch_bams
        .join(SAMTOOLS_INDEX.out.index)
        .toSortedList { a, b -> a[0].id <=> b[0].id }
        .map { rows -> [[id: 'cohort'], rows.collect { row -> row[1] }, rows.collect { row -> row[2] }] }
    POOLSNV_TRAIN(ch_pools, ch_fasta)

    SAMTOOLS_SHARD(ch_pools.map { meta, bams, _indexes -> [meta, bams[0], region_bases] })
    ch_regions = ch_pools
        .combine(SAMTOOLS_SHARD.out.beds.flatMap { _meta, beds -> [beds].flatten() })
        .map { _meta, bams, indexes, bed -> [[id: bed.name - '.shard.bed'], bams, indexes, bed] }
    POOLSNV_CALL(ch_regions, ch_fasta, POOLSNV_TRAIN.out.model)

    ch_parts = POOLSNV_CALL.out.vcf
        .map { _meta, vcf -> vcf }
        .toSortedList { a, b -> a.name <=> b.name }
        .map { parts -> [[id: 'cohort'], parts] }
    BCFTOOLS_CONCAT(ch_parts)

    emit:
    vcf   = BCFTOOLS_CONCAT.out.vcf // value: [meta, bgzipped VCF]
    model = POOLSNV_TRAIN.out.model // value: [meta, model]
}
