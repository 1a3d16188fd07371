version: 1
name: content-pipeline
include: [model.yaml]
defaults:
  api_base: http://127.0.0.1:8086
roles:
  - name: editor
risks:
  - {method: POST, path: "/tasks/*/start", risk: external-send}   # The task ends by sending its summary.
stubs:
  - name: inbox
    script:
      - when: {method: POST, path: /summaries}
        reply: {body: {received: true}}

x-read: &read {path: "/tasks/${marker}", continue: true}
x-at-rest: &at-rest
  path: /tasks/${marker}
  until: {timeout_seconds: 60, interval_ms: 100}
  expect: {json: {$.busy: false}}
x-create: &create
  id: create
  method: POST
  path: /tasks
  body:
    id: ${marker}
    topic: ${topic}
    start: ${today+1}
    days: ${length}
    summary_url: ${stub.inbox.url}/summaries
  cleanup:
    owned: *at-rest
    remove: {method: DELETE, path: "/tasks/${marker}"}
    verify:
      path: /workspace
      expect:
        json:
          "$.tasks[?@.id == ${marker}]": {length: 0}
          "$.pages[?@.task == ${marker}]": {length: 0}
x-start: &start {id: start, method: POST, path: "/tasks/${marker}/start", risk: external-send}

scenarios:
  - id: plan-${length}-days
    role: editor
    tags: [plan]
    for_each:
      - {length: 3, topic: kettles, count: 3, threads_a_week: 1, types: [thread, post, linkedin]}
      - length: 7
        topic: kettles
        count: 9
        threads_a_week: 3
        types: [thread, thread, thread, post, post, post, linkedin, linkedin, linkedin]
      - length: 11
        topic: kettles
        count: 11
        threads_a_week: 3
        types: [thread, thread, thread, thread, thread, thread, post, post, post, linkedin, linkedin]
    steps:
      - *create
      - *start
      - {<<: *at-rest, id: work-ends}

      # The hand-overs.
      - <<: *read
        id: every-phase-done
        expect:
          json:
            $.status: done
            $.errors: []
            "$.subtasks[?@.status == 'done'].phase": {same_items: [research, strategy, content, delivery]}
      - <<: *read
        id: artifact-before-signal
        expect:
          json:
            $.events: {precedes: {first: {$.kind: artifact}, then: {$.kind: signal}, by: $.phase}}
            $.artifacts: {length: 4}
      - <<: *read
        id: subtasks-have-more-than-a-title
        expect: {json: {$.subtasks: {each: {$.brief: {length: {gte: 20}}}}}}
      - <<: *read
        id: strategy-not-started-early
        expect:
          json:
            $.events:
              precedes: {first: {$.kind: signal, $.phase: research}, then: {$.kind: started, $.phase: strategy}}
      - <<: *read
        id: content-not-started-early
        expect:
          json:
            $.events:
              precedes: {first: {$.kind: signal, $.phase: strategy}, then: {$.kind: started, $.phase: content}}
      - <<: *read
        id: delivery-not-started-early
        title: A note that delivery is waiting may come at any time
        expect:
          json:
            $.events:
              precedes: {first: {$.kind: signal, $.phase: content}, then: {$.kind: {not: note}, $.phase: delivery}}

      # The research.
      - <<: *read
        id: research-page-exists
        expect: {json: {"$.pages[?@.type == 'research']": {length: 1, each: {$.blocks: {length: {gte: 1}}}}}}
      - <<: *read
        id: critical-flags-present
        title: The list may be empty
        expect: {json: {$.artifacts.research.critical_flags: {type: array}}}
      - <<: *read
        id: no-excluded-claim
        expect:
          json:
            $.artifacts.research.excluded_claims: [cures colds]
            $.pages[*].title: &unclaimed {not: {any: {matches: (?i)cures colds}}}
            $.pages[*].blocks[*].text: *unclaimed
            $.pages[*].properties.Notes: *unclaimed

      # The pages.
      - <<: *read
        id: content-not-in-notes
        expect: {json: {$.pages: {each: {$.properties.Notes: "", $.blocks: {length: {gte: 1}}}}}}
      - <<: *read
        id: version-and-week-set
        title: Weeks count from the first day of the plan
        expect:
          json: {$.pages: {each: {$.properties.Version: {gte: 1}, $.properties.Week: {type: integer}}}}
          assert:
            - all(page.properties.Week == days(json.start, page.date) // 7 + 1 for page in json.pages)
      - <<: *read
        id: no-duplicate-pages
        expect: {json: {$.pages: {unique: {by: $.title}}}}
      - <<: *read
        id: item-count-matches
        expect:
          json:
            $.artifacts.content.item_count: ${count}
            "$.pages[?@.type != 'research'].type": {length: "${count}", same_items: "${types}"}
      - <<: *read
        id: no-date-missing
        title: As many different dates as days, all inside the plan
        expect:
          assert:
            - min(date(page.date) for page in json.pages) == date(today) + days(1)
            - max(date(page.date) for page in json.pages) == date(today) + days(length)
            - len(distinct(page.date for page in json.pages if page.type != "research")) == length
      - <<: *read
        id: threads-every-week
        expect:
          json:
            "$.pages[?@.type != 'research']":
              per: {by: $.properties.Week, "$[?@.type == 'thread']": {length: {gte: "${threads_a_week}"}}}
      - <<: *read
        id: tweets-in-order
        expect:
          json:
            "$.pages[?@.type == 'thread']":
              each: {$.blocks: {length: {gte: 2}, sorted: {by: $.position}}, "$.blocks[*].text": {sorted: asc}}

      # The agents have stopped, so a short watch for a second summary is enough.
      - id: summary-sent-once
        stub: inbox
        until: {timeout_seconds: 0.2, interval_ms: 100, stable_seconds: 0.1}
        expect:
          json:
            $: {length: 1, each: {$.json.task: "${marker}", $.json.item_count: "${count}"}}

  - id: ${topic}
    title: The model hands in a bad artifact
    role: editor
    tags: [bad-artifact]
    for_each:
      - {topic: flags-left-out, length: 3, phase: research, reason: lacks critical_flags}
      - {topic: no-artifact, length: 3, phase: strategy, reason: no artifact}
      - {topic: wrong-item-count, length: 3, phase: content, reason: item_count is 4}
    steps:
      - *create
      - *start
      - {<<: *at-rest, id: work-ends}
      - <<: *read
        id: blocks-on-bad-artifact
        expect:
          json:
            $.status: blocked
            $.blocked_by: {$.phase: "${phase}", $.reason: {contains: "${reason}"}}
            $.subtasks[-1].phase: ${phase}
            $.errors: []
      - <<: *read
        id: delivery-only-waits
        expect: {json: {"$.events[?@.phase == 'delivery']": {each: {$.kind: note}}}}
      - id: nothing-delivered
        stub: inbox
        until: {timeout_seconds: 0.2, interval_ms: 100, stable_seconds: 0.1}
        expect: {json: {$: []}}
