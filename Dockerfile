# The image of the Nextflow container profiles: the seven tools, bwa, samtools and bcftools.
FROM rust:1.95-slim-bookworm AS build
WORKDIR /source
COPY . .
RUN for tool in intensity-io ibis-call qtip-sim qtip-fit pool-merge pool-snv vcf-eval; do \
        cargo install --locked --path "crates/$tool" --target-dir /tmp/target --root /installed || exit 1; \
    done

FROM debian:bookworm-slim
# Nextflow needs ps to measure its tasks.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends bcftools bwa procps samtools \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /installed/bin/ /usr/local/bin/
