access:
  - {path: /version, allow: [boss, alice, bob, anonymous]}
  - {path: /user, allow: [boss, alice, bob]}
  - {path: /user/repos, allow: [boss, alice, bob]}
  - {path: /admin/users, allow: [boss]}
  - {path: /admin/emails, allow: [boss]}
  - {path: /repos/boss/handbook, allow: [boss, alice, bob, anonymous]}
  - {path: /repos/boss/boss-private, allow: [boss]}
  - {id: repository-of-alice, path: /repos/alice/alice-private, allow: [boss, alice]}
  - {path: /repos/alice/alice-private/issues, allow: [boss, alice], proof: Private note of alice}
  - {path: /repos/bob/bob-private/issues, allow: [boss, bob], proof: Private note of bob}
  - {path: /repos/acme/roadmap, allow: [boss, alice]}
  - {path: /orgs/acme, allow: [boss, alice]}
  # These two answer 200 to more roles, with a shorter list: the proof decides.
  - {path: /orgs/acme/members, allow: [boss, alice], proof: '"login":"alice"'}
  - {path: /repos/search, allow: [boss, alice], proof: acme/roadmap}
  - id: archive-of-alice
    path: /repos/alice/alice-private/archive/main.zip
    allow: [boss, alice]
    expect:
      file: {format: zip, name: alice-private-main.zip, bytes: {gt: 100}, members: {contains: alice-private/README.md}}
