# Against real Gitea: a repository, a covered change, an issue in it, and a restored setting.
version: 1
name: gitea
defaults: {request_timeout_seconds: 5}
api_login:
  type: headers
  send: {Authorization: "token ${account.password}"}
  whoami: {path: /user, expect: {json: {$.login: "${account.id}"}}}
roles:
  - {name: alice, account: {id: alice, password_env: ALICE_TOKEN}}
scenarios:
  - id: repository
    role: alice
    steps:
      - id: create
        method: POST
        path: /user/repos
        body: {name: "${marker}", private: true}
        capture: {name: $.name}
        cleanup:
          find:
            path: /repos/search
            query: {q: "${marker}"}
            items: $.data[*]
            match: {$.name: "${marker}"}
            capture: {name: $.name}
            settle_seconds: 1
          remove: {method: DELETE, path: "/repos/alice/${name}"}
          verify: {path: "/repos/alice/${name}", expect: {status: 404}}
      - id: change
        method: PATCH
        path: /repos/alice/${name}
        body: {description: Changed}
        cleanup: {covered_by: create}
      - id: issue
        method: POST
        path: /repos/alice/${name}/issues
        body: {title: "issue ${marker}"}
        capture: {number: $.number}
        cleanup:
          find:
            path: /repos/alice/${name}/issues
            match: {$.title: "issue ${marker}"}
            capture: {number: $.number}
            settle_seconds: 1
          remove: {method: DELETE, path: "/repos/alice/${name}/issues/${number}"}
          verify: {path: "/repos/alice/${name}/issues/${number}", expect: {status: 404}}
  - id: biography
    role: alice
    steps:
      - {id: remember, path: /user/settings, capture: {before: $.description}}
      - id: describe
        method: PATCH
        path: /user/settings
        body: {description: "${marker}"}
        cleanup:
          owned: {path: /user/settings, expect: {json: {$.description: "${marker}"}}}
          remove: {method: PATCH, path: /user/settings, body: {description: "${before}"}}
          verify: {path: /user/settings, expect: {json: {$.description: "${before}"}}}
