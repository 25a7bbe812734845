# The binary is static because the shim runs inside the controller's image, which may have no C library.
# It is cross-compiled for another architecture, so a build needs no emulator.

FROM --platform=$BUILDPLATFORM debian:12-slim AS libraries
ARG TARGETARCH
COPY packaging/static-libraries.sh /usr/local/bin/
RUN static-libraries.sh $TARGETARCH

FROM libraries AS build
ARG MESON_OPTIONS
ENV LANG=C.UTF-8 CCACHE_BASEDIR=/leasekeeper
WORKDIR /leasekeeper
COPY meson.build meson_options.txt LICENSE ./
COPY charts/leasekeeper/Chart.yaml charts/leasekeeper/
COPY packaging packaging
COPY src src
RUN --mount=type=cache,target=/root/.cache/ccache \
    meson setup build -Dprefer_static=true -Dstatic=true $(cat /meson-options) $MESON_OPTIONS && \
    ninja -C build -j "$(nproc)" && \
    install -D build/leasekeeper /image/leasekeeper && cat LICENSE /licenses/* >/image/licenses.txt

FROM scratch
LABEL org.opencontainers.image.title="leasekeeper" \
      org.opencontainers.image.description="Holds a Kubernetes Lease for a controller, and pauses or restarts it" \
      org.opencontainers.image.licenses="Apache-2.0"
COPY --from=build /image /
USER 65532:65532
EXPOSE 4040
ENTRYPOINT ["/leasekeeper"]
