# shellcheck shell=bash
# What slurm-cluster and htcondor-pool share: three nodes on one host, in namespaces that nothing else can reach.

nodes=(node1 node2 node3)

# Usage: isolate "$@". Starts the calling script again as the first process of new namespaces, so that
# whatever it starts ends with it. Sets `folder`.
isolate() {
  if (($# == 0)) || [[ $1 == -* ]]; then
    sed -n '2,/^set /s/^# \?//p' "$0" >&2
    exit 2
  fi
  ((EUID == 0)) || { echo "$0 needs root, to make namespaces" >&2 && exit 1; }
  if (($$ != 1)); then
    exec unshare --net --mount --uts --pid --fork --kill-child "$0" "$@"
  fi
  # /proc stays the host's, for those who enter. It gives the id that they know this process by.
  read -r outer_pid _ </proc/self/stat
  mkdir "$1"
  folder=$(realpath "$1")
  chmod 755 "$folder"
  mkfifo "$folder/orders"
  exec {orders}<>"$folder/orders"
  ip link set lo up
  # Name lookups fail on a host whose only address is 127.0.0.1.
  ip address add 127.0.0.2/8 dev lo
  hostname testbed
  echo "127.0.0.1 localhost testbed ${nodes[*]}" >"$folder/hosts"
  mount --bind "$folder/hosts" /etc/hosts
  pretend_gpus
}

# A /dev without the host's GPUs, in which two copies of /dev/null stand for them.
pretend_gpus() {
  local dev=$folder/dev
  mkdir "$dev"
  mount -t tmpfs -o mode=755 dev "$dev"
  cp -a /dev/{null,zero,full,random,urandom,tty,ptmx,fd,stdin,stdout,stderr} "$dev"
  cp -a /dev/null "$dev/nvidia0"
  cp -a /dev/zero "$dev/nvidia1"
  mkdir "$dev/pts" "$dev/shm"
  mount --bind /dev/pts "$dev/pts"
  mount -t tmpfs shm "$dev/shm"
  mount --move "$dev" /dev
}

# Usage: boot NODE COMMAND... A node has processes and locks of its own, so that it can die as a real one does.
declare -A node_pids
boot() {
  local node=$1
  shift
  # shellcheck disable=SC2016  # for the inner shell, which stays to reap orphans
  unshare --mount --pid --fork --kill-child --mount-proc bash -c 'mount -t tmpfs locks /run/lock; "$@" & wait' - "$@" \
    >>"$folder/$node.out" 2>&1 </dev/null &
  node_pids[$node]=$!
}

# Usage: await WHAT COMMAND...
await() {
  local what=$1 deadline=$((SECONDS + 90))
  shift
  until "$@" >/dev/null 2>&1; do
    ((SECONDS < deadline)) || { echo "$what did not come up; see the logs in $folder" >&2 && exit 1; }
    sleep 0.1
  done
}

# Usage: serve WORD... Writes FOLDER/enter, which runs a command after those words inside the namespaces, and
# then obeys FOLDER/orders through the caller's start_node.
serve() {
  {
    echo '#!/bin/bash'
    # shellcheck disable=SC2016  # for that script
    printf 'exec nsenter --target %d --net --mount --uts env -C "$PWD" %s"$@"\n' "$outer_pid" "$(printf '%q ' "$@")"
  } >"$folder/enter.partial"
  chmod 755 "$folder/enter.partial"
  mv "$folder/enter.partial" "$folder/enter"
  echo "Ready. Run commands through $folder/enter; end with: echo stop >$folder/orders"
  trap exit INT TERM
  local verb node
  while read -r -u "$orders" verb node; do
    case $verb in
      kill) kill -KILL "${node_pids[$node]}" ;;
      start) start_node "$node" ;;
      stop) exit ;;
    esac
  done
}
