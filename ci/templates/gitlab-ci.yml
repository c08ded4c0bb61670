# Gates a GitLab project on clrig. Copy or include it in .gitlab-ci.yml, and edit the lines marked EDIT.
# The runner needs clrig's bin folder on its PATH, and the folder CLRIG_BASELINES. See clrig's docs/ci.md.
clrig:
  stage: test
  tags: [gpu] # EDIT: the tags of one host
  # Queues this project's jobs. --lock holds back those of other projects on the same host.
  resource_group: clrig
  timeout: 2h
  variables:
    CLRIG_PLAN: scaling # EDIT: a plan file in the repository, or a plan that ships
    CLRIG_BASELINES: /var/lib/clrig # EDIT: a folder on the runner that outlives jobs
    CLRIG_DEFAULT_BRANCH_MODE: update
  script:
    - |
      mode=check
      if [ "${CI_COMMIT_BRANCH:-}" = "$CI_DEFAULT_BRANCH" ]; then
        case $CI_PIPELINE_SOURCE in push | schedule | web | api) mode=$CLRIG_DEFAULT_BRANCH_MODE ;; esac
      fi
      # EDIT: add options such as --device gpu, --margin 3 or --expect known-failures.toml
      # Without the explicit exit, some runners report every status as 1.
      clrig-gate "$CLRIG_PLAN" --out clrig-results --mode "$mode" --lock \
        --baseline "$CLRIG_BASELINES" --name "$CI_PROJECT_PATH/clrig" || exit "$?"
      if [ -f clrig-results/no-baseline ]; then exit 75; fi
  artifacts:
    when: always
    expose_as: clrig results
    paths: [clrig-results/]
    reports:
      junit: clrig-results/*.xml
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  # A run that passed, with some case that had no baseline, shows as a warning.
  allow_failure:
    exit_codes: [75]

# Start this job by hand to begin the baseline again from a new run, even if it is slower.
clrig-accept:
  extends: clrig
  variables:
    CLRIG_DEFAULT_BRANCH_MODE: accept
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
      when: manual
      allow_failure: true
