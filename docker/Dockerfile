# The targets cpu and nvidia are images that run clrig, and packages holds its .deb and tarball.
# The context is the repository's root. See docs/install.md.
ARG BASE=debian:12-slim
# Only its /bin/micromamba is used.
ARG MICROMAMBA=mambaorg/micromamba:2

FROM $BASE AS build
WORKDIR /src
# These first, so that a change to clrig does not build ImageMagick again.
COPY ci/imagemagick ci/packages.sh ci/
RUN bash -c 'source ci/packages.sh && install_packages "${build_packages[@]}" && ci/imagemagick'
COPY . .
RUN ci/package

FROM scratch AS packages
COPY --from=build /src/build/packages/ /

FROM $MICROMAMBA AS micromamba

FROM $BASE AS runtime
# Open to all, since a container runs as whoever owns the folder for results.
RUN --mount=type=bind,from=packages,target=/mnt \
    apt-get update -qq && \
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends /mnt/clrig_*.deb \
      ca-certificates python3-jinja2 python3-matplotlib mpich openmpi-bin libegl1 libgl1 libvulkan1 && \
    rm -rf /var/lib/apt/lists/* && \
    useradd --non-unique --uid 1000 clrig && \
    install -d -m 777 /home/clrig /opt/config /opt/config/clrig /results
# Drivers are kept outside the home, so that they are still there when one is mounted.
ENV HOME=/home/clrig XDG_CONFIG_HOME=/opt/config XDG_DATA_HOME=/opt/data
WORKDIR /results
CMD ["clrig", "devices"]

FROM runtime AS nvidia
# The container toolkit mounts the host's driver, but its older releases leave out the .icd file. clrig does
# without one, and other programs cannot.
RUN mkdir -p /etc/OpenCL/vendors && echo libnvidia-opencl.so.1 >/etc/OpenCL/vendors/nvidia.icd
# For OpenCL, NVML, and OpenGL with Vulkan.
ENV NVIDIA_VISIBLE_DEVICES=all NVIDIA_DRIVER_CAPABILITIES=compute,utility,graphics
USER 1000:1000

FROM runtime AS cpu
ARG POCL="5.0 6.0 7.1"
COPY --from=micromamba /bin/micromamba /usr/local/bin/
RUN apt-get update -qq && \
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
      pocl-opencl-icd libgl1-mesa-dri && \
    for version in $POCL; do \
      HOME=/tmp/mamba MAMBA_ROOT_PREFIX=/tmp/mamba clrig drivers install "pocl=$version" || exit; \
    done && \
    chmod -R go+rX /opt/config && \
    rm -rf /tmp/mamba /var/lib/apt/lists/* /opt/config/clrig/*.lock
USER 1000:1000
