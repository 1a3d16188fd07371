api_probes:
  - id: only-boss-administers
    roles: [alice, bob]
    path: /user
    expect: {json: {$.is_admin: false}}
  - id: no-address-for-strangers
    role: anonymous
    path: /users/alice
    expect: {json: {$.email: {contains: noreply}}}
  - id: strangers-find-nothing-private
    role: anonymous
    path: /repos/search
    expect: {json: {$.data: {each: {$.private: false}}}}

scenarios:
  - id: repository-lifecycle
    title: A new private repository is changed and published by its owner, and by no stranger
    role: alice
    tags: [http]
    steps:
      - id: create
        method: POST
        path: /user/repos
        body: {name: "${marker}", private: true}
        expect: {status: 201, json: {$.private: true}}
        cleanup:
          find:
            path: /repos/search
            query: {q: "${marker}"}
            items: $.data[*]
            match: {$.name: "${marker}"}
            settle_seconds: 1
          remove: {method: DELETE, path: "/repos/alice/${marker}"}
          verify: {path: "/repos/alice/${marker}", expect: {status: 404}}
      - id: describe
        method: PATCH
        path: /repos/alice/${marker}
        body: {description: A note for its owner}
        expect: {json: {$.description: A note for its owner}}
        cleanup: {covered_by: create}
      - id: others
        access:
          - {id: read, path: "/repos/alice/${marker}", allow: [boss, alice], proof: A note for its owner}
          - id: publish
            method: PATCH
            path: /repos/alice/${marker}
            body: {private: false}
            allow: [boss, alice]
            unchanged: {path: "/repos/alice/${marker}", select: $.private}
            confirm: alice
            cleanup: {covered_by: create}

  - id: issue-lifecycle
    title: Anyone with an account may open an issue, which only the administrator can delete
    role: alice
    tags: [http]
    steps:
      - id: open
        method: POST
        path: /repos/boss/handbook/issues
        body: {title: "${marker}"}
        expect: {status: 201}
        capture: {number: $.number}
        cleanup:
          find: # The list, not the search, whose index lags.
            path: /repos/boss/handbook/issues
            query: {state: all}
            items: $[*]
            match: {$.title: "${marker}"}
            capture: {number: $.number}
            settle_seconds: 1
          remove: {role: boss, method: DELETE, path: "/repos/boss/handbook/issues/${number}"}
          verify: {path: "/repos/boss/handbook/issues/${number}", expect: {status: 404}}
