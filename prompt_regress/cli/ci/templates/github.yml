# Compares each change with its base. See docs/ci.md in prompt-regress's manual.
name: @NAME@
on:
  pull_request:
  merge_group:
  push:
    branches: [@BRANCH@]
  schedule:
    - cron: "17 3 * * *"

permissions:
  contents: read

# A newer push to a pull request ends the older run, whose comment would be out of date.
concurrency:
  group: @NAME@-${{ github.event.pull_request.number || github.run_id }}
  cancel-in-progress: true

env:
  TOOL: @TOOL@

jobs:
  @NAME@:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
          persist-credentials: false

      - name: Install prompt-regress
        run: |
          @CHECK_TOOL@
          pipx install "$TOOL"

      - name: Find the base
        id: base
        env:
          QUEUE_BASE: ${{ github.event.merge_group.base_sha }}
          BEFORE: ${{ github.event.before }}
          TOKEN: ${{ github.token }}
        run: |
          fetch() {
            login=$(printf 'x-access-token:%s' "$TOKEN" | base64 | tr -d '\n')
            git -c "http.extraheader=Authorization: Basic $login" fetch --quiet origin "$1"
          }
          case "$GITHUB_EVENT_NAME" in
            pull_request) base=$(git rev-parse HEAD^1) ;;  # HEAD is the merge of the pull request into its base.
            merge_group) base=$QUEUE_BASE ;;
            push) base=$BEFORE ;;
            *) base= ;;
          esac
          @SETTLE_BASE@
          echo "commit=$base" >> "$GITHUB_OUTPUT"

      - name: Install the application's dependencies
        working-directory: @FOLDER@
        run: |
          @INSTALL_APP@
          echo "$PWD/.venv/bin" >> "$GITHUB_PATH"

      - uses: actions/cache/restore@v5
        with:
          path: ${{ runner.temp }}/cache-of-replies
          key: @NAME@--${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: @NAME@--

      - name: Compare with the base
        working-directory: @FOLDER@
        env:
          BASE: ${{ steps.base.outputs.commit }}
          @SECRETS@
        run: |
          if [ -n "$BASE" ]; then set -- --against "$BASE"; else set -- --against HEAD --refresh; fi
          prompt-regress run "$@" --cache "$RUNNER_TEMP/cache-of-replies" \
            -o "$RUNNER_TEMP/comment.md" -o "$RUNNER_TEMP/report.html"

      - uses: actions/cache/save@v5
        if: always()
        with:
          path: ${{ runner.temp }}/cache-of-replies
          key: @NAME@--${{ github.run_id }}-${{ github.run_attempt }}

      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: @NAME@-report-${{ github.run_attempt }}
          path: ${{ runner.temp }}/report.html
          if-no-files-found: ignore

      - name: Write the summary
        if: ${{ !cancelled() }}
        run: |
          cd "$RUNNER_TEMP"
          test -s comment.md || echo "**Nothing was checked:** the job stopped early. Its log says why." > comment.md
          cat comment.md >> "$GITHUB_STEP_SUMMARY"

      - name: Comment, which a fork's token may not
        if: ${{ !cancelled() && github.event.pull_request.head.repo.full_name == github.repository }}
        continue-on-error: true  # The verdict alone decides the check.
        env:
          TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: |
          python3 -I - "$RUNNER_TEMP/comment.md" <<'END'
          @API_CLIENT@
          issues = "{GITHUB_API_URL}/repos/{GITHUB_REPOSITORY}/issues".format_map(os.environ)
          comments = f"{issues}/{os.environ['NUMBER']}/comments"
          run = "{GITHUB_SERVER_URL}/{GITHUB_REPOSITORY}/actions/runs/{GITHUB_RUN_ID}".format_map(os.environ)
          body = f"{marker}\n{report}\n\n[The log and the full report]({run})"
          if ours := [one for one in marked(comments) if (one["user"] or {}).get("login") == "github-actions[bot]"]:
              call("PATCH", f"{issues}/comments/{ours[0]['id']}", body)
          else:
              call("POST", comments, body)
          END
