# Compares each change with its base. See docs/ci.md in prompt-regress's manual.
# A job in .gitlab-ci.yml extends this one, since GitLab wants the rules for merge requests in that file.
.@NAME@:
  image: python:3.13
  needs: []
  services: []
  variables:
    TOOL: @TOOL@
    FOLDER: @FOLDER@
    GIT_DEPTH: "0"
  cache:
    # Only a merge request has a number. It starts from the default branch's replies, and keeps its own apart.
    key: @NAME@-$CI_MERGE_REQUEST_IID-replies
    fallback_keys: [@NAME@--replies]
    paths: [.prompt-regress-cache/]
    when: always
  before_script:
    - |
      top=$PWD
      report=$top/.prompt-regress-report
      rm -rf "$report"
      mkdir "$report"
      echo '*' > "$report/.gitignore"
      unset PROMPT_REGRESS_COMMENT_TOKEN  # Only after_script needs it, and that has a shell of its own.
    - |
      @CHECK_TOOL@
      tool=$(mktemp -d)
      python3 -m venv "$tool"
      "$tool/bin/pip" install --quiet "$TOOL"
  script:
    - |
      fetch() { git fetch --quiet origin "$1"; }
      case "$CI_PIPELINE_SOURCE" in
        merge_request_event) base=${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-${CI_MERGE_REQUEST_DIFF_BASE_SHA:?}} ;;
        push) base=$CI_COMMIT_BEFORE_SHA ;;
        *) base= ;;
      esac
      @SETTLE_BASE@
    - cd "./$FOLDER"
    - |
      if [ -f package-lock.json ] && ! command -v npm; then apt-get update -qq && apt-get install -yqq npm; fi
      @INSTALL_APP@
      export PATH="$PWD/.venv/bin:$PATH"
    - |
      if [ -n "$base" ]; then set -- --against "$base"; else set -- --against HEAD --refresh; fi
      "$tool/bin/prompt-regress" run "$@" --cache "$top/.prompt-regress-cache" \
        -o "$report/comment.md" -o "$report/report.html"
  after_script:
    - |
      comment=.prompt-regress-report/comment.md
      test -s "$comment" || echo "**Nothing was checked:** the job stopped early. Its log says why." > "$comment"
      if [ -z "${CI_MERGE_REQUEST_IID:-}" ] || [ "$CI_JOB_STATUS" = canceled ]; then exit 0; fi
      if [ "$CI_MERGE_REQUEST_SOURCE_PROJECT_ID" != "$CI_MERGE_REQUEST_PROJECT_ID" ]; then exit 0; fi
      TOKEN=${PROMPT_REGRESS_COMMENT_TOKEN:?is not set, so there is no comment} python3 -I - "$comment" <<'END'
      @API_CLIENT@
      api = os.environ["CI_API_V4_URL"]
      notes = api + "/projects/{CI_PROJECT_ID}/merge_requests/{CI_MERGE_REQUEST_IID}/notes".format_map(os.environ)
      # GitLab would obey a line of a model's reply such as /merge.
      report = "\n".join("\u200b" * line.lstrip().startswith("/") + line for line in report.split("\n"))
      body = f"{marker}\n{report}\n\n[The log and the full report]({os.environ['CI_JOB_URL']})"
      me = call("GET", f"{api}/user")["id"]
      if ours := [one for one in marked(notes) if one["author"]["id"] == me]:
          call("PUT", f"{notes}/{ours[0]['id']}", body)
      else:
          call("POST", notes, body)
      END
  artifacts:
    when: always
    paths: [.prompt-regress-report/]
