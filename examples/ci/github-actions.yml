# Copy to .github/workflows/invigil.yml, and make the job a required check.
# docs/ci.md lists the settings that each plan needs.
name: invigil

# Not pull_request or pull_request_review, which would let a pull request edit its own gate.
# In a public repository, an administrator must first allow this event in an Actions policy.
on:
  pull_request_target:
    # A pull request whose base branch is changed is "edited".
    types: [opened, reopened, synchronize, edited]
  # A merge queue waits for each required check, and starts it only through this event.
  merge_group:

permissions:
  contents: read
  pull-requests: read

concurrency:
  group: invigil-${{ github.event.pull_request.number || github.event.merge_group.head_sha }}
  cancel-in-progress: true

jobs:
  # One job with no condition, since a required job that is skipped counts as passed.
  invigil:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      # The base, never the pull request: only invigil's sandbox may run its code.
      - uses: actions/checkout@v7
        with:
          ref: ${{ github.event.merge_group.base_ref || github.base_ref }}
          fetch-depth: 0
      - name: Install invigil
        env:
          URL: ${{ vars.INVIGIL_URL }}
          SHA256: ${{ vars.INVIGIL_SHA256 }}
        run: |
          curl --fail --silent --show-error --location --output "$RUNNER_TEMP/invigil" "${URL:?set the variable INVIGIL_URL}"
          sha256sum --check <<< "${SHA256:?set the variable INVIGIL_SHA256}  $RUNNER_TEMP/invigil"
          sudo install "$RUNNER_TEMP/invigil" /usr/local/bin/invigil
          # This machine is thrown away after the job. On a runner that you keep, follow `invigil doctor`.
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - name: Install the examiner, if it has a key
        env:
          HAS_KEY: ${{ secrets.INVIGIL_EXAMINER_KEY != '' }}
        run: if [ "$HAS_KEY" = true ]; then npm install --global @anthropic-ai/claude-code; fi
      - name: Judge the pull request
        shell: bash
        env:
          # Whose review counts. In a personal repository, every collaborator's role is `write`.
          MAINTAINER_ROLES: admin maintain
          TOKEN: ${{ github.token }}
          INVIGIL_EXAMINER_KEY: ${{ secrets.INVIGIL_EXAMINER_KEY }}
          NUMBER: ${{ github.event.pull_request.number }}
          HEAD_SHA: ${{ github.event.pull_request.head.sha }}
          CHANGED_AT: ${{ github.event.pull_request.updated_at }}
          QUEUE_REF: ${{ github.event.merge_group.head_ref }}
          QUEUE_BASE: ${{ github.event.merge_group.base_sha }}
          QUEUE_HEAD: ${{ github.event.merge_group.head_sha }}
        run: |
          api() {
            curl --fail --silent --show-error --header @- "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/$1" <<< "Authorization: Bearer $TOKEN"
          }
          refuse() { echo "::error::$1"; exit 1; }

          if [ "$GITHUB_EVENT_NAME" = merge_group ]; then
            # One pull request, on top of those ahead of it in the queue.
            [[ $QUEUE_REF =~ /pr-([0-9]+)-[0-9a-f]+$ ]] || refuse "The queue's branch names no pull request."
            NUMBER=${BASH_REMATCH[1]}
            HEAD_SHA=$(api "pulls/$NUMBER" | jq -er .head.sha)
            # The time of an approval was checked before the pull request could join the queue.
            CHANGED_AT=0
            git fetch origin "$QUEUE_HEAD"
            range=(--base "$QUEUE_BASE" --head "$QUEUE_HEAD")
          else
            now=$(api "pulls/$NUMBER" | jq -r '"\(.head.sha) \(.base.ref)"')
            [ "$now" = "$HEAD_SHA $GITHUB_BASE_REF" ] || refuse "The pull request has changed since this run began."
            git fetch origin "$HEAD_SHA"
            range=(--base HEAD --head "$HEAD_SHA" --merge)
          fi
          examiner=()
          if [ -n "$INVIGIL_EXAMINER_KEY" ]; then
            # The author wrote this text, so it goes into a file and never into a command. No sandbox gets the key.
            api "pulls/$NUMBER" | jq -r '.title, "", .body // ""' > "$RUNNER_TEMP/task"
            export ANTHROPIC_API_KEY=$INVIGIL_EXAMINER_KEY
            examiner=(--task "$RUNNER_TEMP/task" --examiner claude --token-budget 3000000)
          fi
          status=0
          invigil check --install --mode auto "${range[@]}" "${examiner[@]}" --report "$RUNNER_TEMP/invigil.json" || status=$?
          # A run that could not begin has no page.
          invigil show --html "$RUNNER_TEMP/invigil.html" "$(jq -r .run "$RUNNER_TEMP/invigil.json")" || true
          [ "$status" = 3 ] || exit "$status"

          # It needs review. Reviews come oldest first, and each person's last decision stands.
          page=1
          : > "$RUNNER_TEMP/reviews"
          while reviews=$(api "pulls/$NUMBER/reviews?per_page=100&page=$page") || exit 2; [ "$(jq length <<< "$reviews")" != 0 ]; do
            jq -c '.[]' <<< "$reviews" >> "$RUNNER_TEMP/reviews"
            page=$((page + 1))
          done
          # GitHub can move an old approval's commit_id to a new head, so its time counts too.
          decisions=$(jq --slurp -r --arg head "$HEAD_SHA" --arg changed "${CHANGED_AT:?}" '
            map(select(.user.type == "User" and (.state | IN("APPROVED", "CHANGES_REQUESTED", "DISMISSED"))))
            | INDEX(.user.login)[]
            | select(.state == "CHANGES_REQUESTED" or (.state == "APPROVED" and .commit_id == $head and .submitted_at > $changed))
            | "\(.user.login):\(.state)"' "$RUNNER_TEMP/reviews")
          approver=
          for decision in $decisions; do
            login=${decision%:*}
            role=$(api "collaborators/$login/permission" | jq -er .role_name)
            [[ " $MAINTAINER_ROLES " = *" $role "* ]] || continue
            [ "${decision#*:}" = APPROVED ] || refuse "$login has requested changes."
            approver=$login
          done
          next="run this job again"
          [ "$GITHUB_EVENT_NAME" != merge_group ] || next="add the pull request to the queue again"
          [ -n "$approver" ] || refuse "This needs review. Once a maintainer has approved $HEAD_SHA, $next."
          echo "$approver approved $HEAD_SHA." | tee -a "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: invigil-report
          path: |
            ${{ runner.temp }}/invigil.json
            ${{ runner.temp }}/invigil.html
          overwrite: true
