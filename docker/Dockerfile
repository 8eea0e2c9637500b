# Build from the project's root:  docker build -f docker/Dockerfile -t unbraid .
# A binary at docker/prebuilt/unbraid is used as it is, in place of a build.
ARG BUILD_IMAGE=rust:1.95-bookworm
ARG BASE_IMAGE=gcr.io/distroless/cc-debian12

FROM ${BUILD_IMAGE} AS build
ARG BUILD_IMAGE
LABEL unbraid.build=${BUILD_IMAGE}
WORKDIR /source
COPY . .
RUN mkdir /out /out/data \
    && if [ -f docker/prebuilt/unbraid ]; then \
        cp docker/prebuilt/unbraid /out/; \
    else \
        cargo build --release --locked --bin unbraid && cp target/release/unbraid /out/; \
    fi

FROM ${BASE_IMAGE}
COPY --from=build /out/unbraid /usr/local/bin/unbraid
# A new volume at /data takes its owner from this folder.
COPY --from=build --chown=65532:65532 /out/data /data
USER 65532:65532
WORKDIR /data
ENTRYPOINT ["/usr/local/bin/unbraid"]
CMD ["--help"]
