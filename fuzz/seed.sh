#!/usr/bin/env bash
# Makes the first corpus of each target, and the inputs that models are applied to. Needs the tools,
# samtools and bcftools on PATH.
set -euo pipefail
cd "$(dirname "$0")"
fixtures=$PWD/../fixtures corpus=$PWD/corpus
for target in src/bin/*.rs; do mkdir -p "corpus/$(basename "$target" .rs)"; done
rm -rf work/inputs && mkdir -p work/inputs && cd work/inputs

io() { intensity-io --quiet "$@"; }
simulate() { io simulate -r control.fa --phix 0 --fragment 150 "$@"; }
# The one frame of a model file.
payload() { tail -c +33 | head -c -20; }

head -n 6 "$fixtures/chain/ref.fa" >control.fa
simulate --clusters 2 --read-structure 2T1B -o two.tiles
simulate --clusters 12 --cycles 16 -o few.tiles
simulate --clusters 200 --cycles 16 --spill 0.3 -o many.tiles
simulate --clusters 3 --flows 100 -o few.flows
simulate --clusters 200 --flows 120 -o many.flows

io write -o cif two.tiles
io write -o int --format int two.tiles
cp cif/*.cif two.cif
tail -c +5 two.cif >"$corpus/cif/two"
tail -c +5 int/*_int.txt >"$corpus/int_txt/two"
cp cif/*_pos.txt cif/RunInfo.xml "$corpus/locs"
io view two.tiles >"$corpus/table/wide"
io view few.flows >"$corpus/table/flows"
printf 'Plate\r\nspot;round;A;C;G;T;pf\r\ns;1;1,5;2;3;4;y\r\ns;2;5;6;7;8;y\r\n' >"$corpus/table/long"
printf 'x,y,cycle,channel,value\n%s\n' 1,2,0,{a,c,g,t},5 >"$corpus/table/values"
io read "$corpus/table/long" >"$corpus/stream/named"
cp two.tiles few.tiles few.flows "$corpus/stream"

# We write no locs, clocs or SFF.
printf '\1\0\0\0\0\0\200\77\2\0\0\0%s' 'x..Ay..Ax..By..B' >"$corpus/locs/two"
printf '\0\0\0\0\3\0\0\0\2\0\0\0\1\0' >"$corpus/locs/filter"
printf '\3\0\0\0\1\5\12\0\1\24\36' >"$corpus/clocs/two"
{
    printf '\0\0\0\1\0\0\0\0\0\0\0\140\0\0\0\5\0\0\0\1\0\60\0\4\0\10\1TACGTACGTCAG\0\0\0\0\0'
    printf '\0\20\0\0\0\0\0\5\0\5\0\5\0\0\0\0\0\145\0\3\0\142\0\11\0\0\0\150\0\2\0\276\1\2\3\2\0TCAGG?????\0.srt1'
} >"$corpus/sff/one"

for method in adaptive bustard alta-cyclic rolexa swift bayescall naive-bayescall seraphim ibis freeibis ayb bing; do
    ibis-call --quiet train --control control.fa --method $method many.tiles | payload >"$corpus/bases_model/$method"
done
for method in adaptive 454 pyrobayes; do
    ibis-call --quiet train --no-control --method $method many.flows | payload >"$corpus/flows_model/$method"
done
ibis-call --quiet train --control control.fa many.flows | payload >"$corpus/flows_model/taught"

cp "$fixtures/mapq/ref.fa" ref.fa
cp "$fixtures/mapq/v1.repeats" repeats
qtip-fit --quiet -r ref.fa -m "$fixtures/mapq/v1-qtip.model" "$fixtures/mapq/v1-qtip.bam" -O sam -o all.sam
head -n 30 all.sam >few.sam
qtip-fit --quiet -r ref.fa -m "$fixtures/mapq/v1-qtip.model" few.sam -o mapq.bam
for method in boosted qtip; do payload <"$fixtures/mapq/v1-$method.model" >"$corpus/mapq_model/$method"; done

bases=GATTACAGGCTCATCGTTAGCCATGACTGAACCGTAGTCA
printf '>c\n%s\n' $bases >pools.fa
{
    printf '@SQ\tSN:c\tLN:40\n@RG\tID:p\tSM:p\n'
    printf 'r%s\t0\tc\t1\t60\t40M\t*\t0\t0\t'"$bases"'\t*\n' {1..12}
    printf 's%s\t16\tc\t1\t60\t40M\t*\t0\t0\t'"${bases/CCATG/CCGTG}"'\t*\n' {1..4}
    printf 'd%s\t0\tc\t1\t60\t12M1D27M\t*\t0\t0\t'"${bases/CTCAT/CTCT}"'\t*\n' {1..4}
} >pools.sam
payload <"$fixtures/pools/v1.model" >"$corpus/pools_model/stored"

{
    printf '@HD\tSO:coordinate\n@SQ\tSN:c\tLN:40\n'
    printf 'r\t99\tc\t1\t60\t1S2M1I1D\t=\t5\t9\tACGT\tIIII\tNM:i:2\tXA:A:x\tXF:f:1.5\tXH:H:1A\tXB:B:s,-1,2\n'
    printf 'long\t0\tc\t2\t9\t4S4N\t*\t0\t0\tACGT\t*\tCG:B:I,64\n'
} >tags.sam
printf 'sample,path\ns,tags.sam\n' | pool-merge --quiet --no-PG | gzip -dc >"$corpus/bam/tags"
gzip -dc mapq.bam >"$corpus/bam/aligned"
cp tags.sam few.sam pools.sam "$corpus/sam"

pool-snv --quiet -r pools.fa --ploidy 4 pools.sam >"$corpus/variants/ours"
bcftools mpileup -f pools.fa pools.sam | bcftools call -mv >"$corpus/variants/theirs"
for name in ours theirs; do bcftools view -Ou "$corpus/variants/$name" >"$corpus/variants/$name.bcf"; done

# We write no CRAM either.
(cat pools.sam; grep -v ^@ tags.sam; grep ^s pools.sam | sed 's/\t16\t/\t147\t/p; s/\t147\t/\t99\t/') >mixed.sam
samtools view -h mapq.bam | cut -f 1-11 | sed 's/chr/c/g; s/LN:.*/LN:40/' |
    awk -v OFS='\t' '!/^@/ { $2 = 4; $3 = $6 = $7 = "*"; $4 = $5 = $8 = $9 = 0 } 1' >unaligned.sam
for spelling in 3.0,level=0 3.0 3.0,embed_ref=1,level=0 3.0,no_ref=1,lossy_names=1,level=0 3.1 3.1,archive; do
    for name in mixed unaligned; do
        samtools view --no-PG -T pools.fa -O cram,version=$spelling $name.sam | tail -c +5 >"$corpus/cram/$name,$spelling"
    done
done

cp "$fixtures"/chain/*.csv "$corpus/sheet"
printf 'Study\r\nSample;BAM;Fraction;Ploidy\r\n"a";a.bam;0,5;2\r\nb;b.bam;50%%;\r\n' >"$corpus/sheet/saved"
cp "$fixtures/chain/confident.bed" "$corpus/bed"
printf 'track name=x\nchrom;start;end\nchr;1e+02;1.000;name\nHLA-A*01:01 5 9\n' >"$corpus/bed/saved"
printf '{HLA-A*01:01}:1,000-2,000' >"$corpus/bed/region"
