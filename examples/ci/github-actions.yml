# Copy to .github/workflows/invigil.yml, and change the step that installs your dependencies.
#
# It expects a self-hosted runner that has invigil, and an environment named invigil-review whose
# required reviewers are your maintainers. Make both jobs required checks.
name: invigil

# Not pull_request, which would let a pull request edit its own gate.
on:
  pull_request_target:
    # A pull request whose base branch is changed is "edited".
    types: [opened, reopened, synchronize, edited]

permissions:
  contents: read

concurrency:
  group: invigil-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  judge:
    runs-on: [self-hosted, linux]
    timeout-minutes: 60
    outputs:
      verdict: ${{ steps.check.outputs.verdict }}
      patch: ${{ steps.check.outputs.patch-hash }}
    steps:
      # The base, never the pull request: only invigil's sandbox may run its code.
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.base_ref }}
          fetch-depth: 0
      - name: Install the base's dependencies
        run: |
          python3 -m venv .venv
          .venv/bin/pip install pytest --editable .
      - name: Judge the pull request
        id: check
        env:
          HEAD_SHA: ${{ github.event.pull_request.head.sha }}
        # Status 3 is needs-review, which the next job holds.
        run: |
          git fetch origin "$HEAD_SHA"
          invigil check --mode feature --base HEAD --head "$HEAD_SHA" --report "$RUNNER_TEMP/invigil.json" || [ $? = 3 ]
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: invigil-report
          path: ${{ runner.temp }}/invigil.json
          overwrite: true

  review:
    needs: judge
    if: needs.judge.outputs.verdict == 'needs-review'
    runs-on: [self-hosted, linux]
    environment: invigil-review
    steps:
      - name: Record the approval
        env:
          PATCH: ${{ needs.judge.outputs.patch }}
        run: echo "Approved patch $PATCH"
