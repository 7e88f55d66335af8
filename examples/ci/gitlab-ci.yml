# Keep this in a project that only maintainers can change, and name it as your project's CI/CD
# configuration file: a merge request can edit a .gitlab-ci.yml, and so its own gate.
# Change the lines that install your dependencies.
#
# It expects a shell runner tagged invigil, and a protected environment named invigil-review that
# only your maintainers may deploy to. Turn on "Pipelines must succeed".
workflow:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"

judge:
  stage: test
  tags: [invigil]
  timeout: 1h
  variables:
    GIT_STRATEGY: clone
    GIT_DEPTH: "0"
    GIT_CHECKOUT: "false"
  script:
    # The base, never the merge request: only invigil's sandbox may run its code.
    - git fetch origin "refs/heads/$CI_MERGE_REQUEST_TARGET_BRANCH_NAME"
    - git checkout --force --detach FETCH_HEAD
    - python3 -m venv .venv
    - .venv/bin/pip install pytest --editable .
    - status=0
    - invigil check --mode feature --base HEAD --head "$CI_COMMIT_SHA" --report invigil.json || status=$?
    # A job's rules cannot read an earlier job's result, so the review is a pipeline written here.
    - |
      case $status in
        0) hold='when: on_success' ;;
        3) hold='when: manual, allow_failure: false, environment: invigil-review' ;;
        *) exit "$status" ;;
      esac
      cat > invigil-review.yml << END
      workflow: {rules: [when: always]}
      approve: {$hold, tags: [invigil], variables: {GIT_STRATEGY: none}, script: [echo Passed $CI_COMMIT_SHA]}
      END
  artifacts:
    when: always
    paths: [invigil.json, invigil-review.yml]

review:
  stage: deploy
  trigger:
    include:
      - artifact: invigil-review.yml
        job: judge
    strategy: depend
