# Gates a GitHub repository on clrig. Copy to .github/workflows/clrig.yml, and edit the lines marked EDIT.
# The runner needs clrig's bin folder on its PATH, and the folder CLRIG_BASELINES. See clrig's docs/ci.md.
name: clrig

"on":
  push:
    branches: [main] # EDIT: the default branch
  pull_request:
  # Drivers change without a commit.
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:
    inputs:
      accept:
        description: Start the baseline again from this run, even if it is slower
        type: boolean
        default: false

permissions:
  contents: read

# There is no concurrency group, which by default cancels waiting jobs. They queue for the runner, and
# --lock holds back those of other runners on the same host.
jobs:
  clrig:
    runs-on: [self-hosted, linux, gpu] # EDIT: the labels of one host
    timeout-minutes: 120
    defaults:
      run:
        shell: bash
    env:
      CLRIG_PLAN: scaling # EDIT: a plan file in the repository, or a plan that ships
      CLRIG_BASELINES: /var/lib/clrig # EDIT: a folder on the runner that outlives jobs
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false

      - name: Run the plan and compare
        env:
          ACCEPT: ${{ inputs.accept }}
          DEFAULT_BRANCH: ${{ github.event.repository.default_branch }}
        run: |
          mode=check
          case $GITHUB_EVENT_NAME in
            schedule) mode=update ;; # always on the default branch
            push | workflow_dispatch) if [[ $GITHUB_REF == "refs/heads/$DEFAULT_BRANCH" ]]; then mode=update; fi ;;
          esac
          if [[ $ACCEPT == true ]]; then
            if [[ $mode != update ]]; then
              echo "::error::Only a run of the default branch can be accepted."
              exit 2
            fi
            mode=accept
          fi
          # EDIT: add options such as --device gpu, --margin 3 or --expect known-failures.toml
          clrig-gate "$CLRIG_PLAN" --out clrig-results --mode "$mode" --lock \
            --baseline "$CLRIG_BASELINES" --name "$GITHUB_REPOSITORY/$GITHUB_JOB"

      - name: Publish the summary
        if: always()
        run: |
          if [[ -f clrig-results/summary.md ]]; then
            cat clrig-results/summary.md >>"$GITHUB_STEP_SUMMARY"
          fi
          if [[ -f clrig-results/no-baseline ]]; then
            echo "::warning title=clrig has no baseline::Some cases were not compared with any earlier run."
          fi

      - name: Publish the run, its report and JUnit
        if: always()
        uses: actions/upload-artifact@v6
        with:
          name: ${{ github.job }}-results-${{ github.run_attempt }}
          path: clrig-results
