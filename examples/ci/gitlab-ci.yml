# Keep this in a project that only maintainers can change, and name it as your project's CI/CD
# configuration file: a merge request can edit a .gitlab-ci.yml, and so its own gate.
# docs/ci.md lists the settings that each plan needs.
#
# It expects a shell runner tagged invigil that has curl and jq, and a token with the read_api scope
# in the variable INVIGIL_API_TOKEN. Turn on "Pipelines must succeed".
workflow:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"

invigil:
  tags: [invigil]
  timeout: 1h
  variables:
    GIT_STRATEGY: clone
    GIT_DEPTH: "0"
    GIT_CHECKOUT: "false"
  before_script:
    # The base, never the merge request: only invigil's sandbox may run its code.
    - git fetch origin "refs/heads/$CI_MERGE_REQUEST_TARGET_BRANCH_NAME"
    - git checkout --force --detach FETCH_HEAD
  script:
    - |
      set -eo pipefail
      maintainer=40
      api() {
        curl --fail --silent --show-error --header @- "$CI_API_V4_URL/projects/$CI_MERGE_REQUEST_PROJECT_ID/$1" <<< "PRIVATE-TOKEN: ${INVIGIL_API_TOKEN:?}"
      }
      refuse() { echo "$1"; exit 1; }

      # In a merged results pipeline, CI_COMMIT_SHA is GitLab's own merge.
      head=${CI_MERGE_REQUEST_SOURCE_BRANCH_SHA:-$CI_COMMIT_SHA}
      request=merge_requests/$CI_MERGE_REQUEST_IID
      examiner=()
      if [ -n "$INVIGIL_EXAMINER_KEY" ]; then
        # The author wrote this text, so it goes into a file and never into a command. No sandbox gets the key.
        api "$request" | jq -r '.title, "", .description // ""' > invigil-task
        export ANTHROPIC_API_KEY=$INVIGIL_EXAMINER_KEY
        examiner=(--task invigil-task --examiner claude --token-budget 3000000)
      fi
      status=0
      invigil check --install --mode auto --base HEAD --head "$head" --merge "${examiner[@]}" --report invigil.json || status=$?
      # A run that could not begin has no page.
      invigil show --html invigil.html "$(jq -r .run invigil.json)" || true
      [ "$status" = 3 ] || exit "$status"

      # It needs review. An approval names no commit, so it counts only if it came after the last push.
      # The approvals are read first, so that no push can come between the two unseen.
      approvals=$(api "$request/approvals" | jq -r '.approved_by[] | "\(.user.id),\(.approved_at // "")"')
      version=$(api "$request/versions" | jq 'max_by(.id)')
      [ "$(jq -r .head_commit_sha <<< "$version")" = "$head" ] || refuse "The merge request has changed since this pipeline began."
      pushed=$(date +%s%N --date "$(jq -r .created_at <<< "$version")")
      author=$(api "$request" | jq -e .author.id)
      for approval in $approvals; do
        user=${approval%,*} when=${approval#*,}
        [ -n "$when" ] || refuse "This GitLab does not say when an approval was given. Upgrade it."
        approved=$(date +%s%N --date "$when")
        if [ "$user" = "$author" ] || [ "$approved" -le "$pushed" ]; then continue; fi
        # Someone who is not a member is not found.
        level=$(api "members/all/$user" | jq -e .access_level) || continue
        if [ "$level" -ge "$maintainer" ]; then
          echo "User $user approved $head."
          exit 0
        fi
      done
      refuse "This needs review. Once a maintainer has approved $head, run this job again. An earlier approval must be revoked and given anew."
  artifacts:
    when: always
    paths: [invigil.json, invigil.html]
