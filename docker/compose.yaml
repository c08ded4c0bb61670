# Each service runs a comparison, leaves it in the folder CLRIG_RESULTS, and exits as clrig does.
# See docs/install.md.
name: clrig

x-common: &common
  user: ${CLRIG_USER:-1000:1000}
  # Passes signals on, which a program that is process 1 would ignore.
  init: true
  # Runs record the host's name, and a container's own is new each time.
  uts: host
  network_mode: none
  volumes:
    - type: bind
      source: ${CLRIG_RESULTS:-../clrig-runs}
      target: /results
      # The engine would make it as root, and the user could not write there.
      bind: {create_host_path: false}

x-arguments: &arguments
  BASE: ${CLRIG_BASE:-debian:12-slim}

services:
  # conda-forge's releases of pocl against Debian's.
  cpu:
    <<: *common
    image: clrig-cpu
    build: {context: .., dockerfile: docker/Dockerfile, target: cpu, args: *arguments}
    command: >-
      clrig-gate contention --out /results/cpu --set processes=1,2 --set seconds=0.5
      --driver pocl --driver pocl-5.0 --driver pocl-6.0 --driver pocl-7.1

  # A host has one NVIDIA driver at a time, so this run is compared with earlier ones.
  nvidia:
    <<: *common
    profiles: [nvidia]
    image: clrig-nvidia
    build: {context: .., dockerfile: docker/Dockerfile, target: nvidia, args: *arguments}
    command: >-
      clrig-gate scaling --out /results/nvidia --driver nvidia
      --baseline /results --name nvidia-baseline --mode update
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: all, capabilities: [gpu]}
