// Base calling: train once a run, scatter by tile, gather in the run's order.

include { INTENSITYIO_LIST } from '../modules/intensityio/list/main'
include { INTENSITYIO_READ } from '../modules/intensityio/read/main'
include { IBISCALL_TRAIN   } from '../modules/ibiscall/train/main'
include { IBISCALL_CALL    } from '../modules/ibiscall/call/main'
include { CAT_FASTQ        } from '../modules/cat/main'

// Parts are named after their run and their zero-padded place in it.
def inOrder(files) {
    return files.toSorted { part -> part.name }
}

workflow BASECALL {
    take:
    ch_runs     // [meta, run folder]
    ch_control  // value: [meta, FASTA], or [[:], []] for phiX
    train_tiles // the most tiles of a run to train on

    main:
    INTENSITYIO_LIST(ch_runs)
    ch_tiles = ch_runs
        .join(INTENSITYIO_LIST.out.tiles)
        .flatMap { meta, run, listing ->
            listing.readLines().withIndex().collect { line, place ->
                def numbers = line.tokenize('\t')
                def part = [id: "${meta.id}.${place.toString().padLeft(6, '0')}".toString(), run: meta]
                [part, run, numbers[0].toInteger(), numbers[1].toInteger()]
            }
        }
    INTENSITYIO_READ(ch_tiles)
    ch_by_run = INTENSITYIO_READ.out.tiles.map { part, tiles -> [part.run, part, tiles] }

    ch_training = ch_by_run
        .groupTuple()
        .map { meta, _parts, tiles ->
            def stride = (tiles.size() + train_tiles - 1).intdiv(train_tiles)
            [meta, inOrder(tiles).collate(stride).collect { neighbours -> neighbours.first() }]
        }
    IBISCALL_TRAIN(ch_training, ch_control)

    ch_calling = ch_by_run
        .combine(IBISCALL_TRAIN.out.model, by: 0)
        .map { _meta, part, tiles, model -> [part, tiles, model] }
    IBISCALL_CALL(ch_calling)

    ch_parts = IBISCALL_CALL.out.reads
        .map { part, reads -> [part.run, reads] }
        .groupTuple()
        .map { meta, reads -> [meta, inOrder(reads)] }
    CAT_FASTQ(ch_parts)

    emit:
    reads = CAT_FASTQ.out.reads      // [meta, FASTQ with pairs interleaved]
    model = IBISCALL_TRAIN.out.model // [meta, model]
}
