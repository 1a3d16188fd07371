# The scripted model. It is careless on purpose, so that the pipeline's own rules are what the checks see: it delegates
# too early, saves a page twice, uses an excluded claim and sends the summary twice. The first entry that fits answers.
x-signal: &signal {name: signal, arguments: {}}
x-findings: &findings [Most limescale comes from hard water.]
x-research-page: &research-page
  name: save_research
  arguments: {title: Research on kettles, text: Most limescale comes from hard water.}
x-delivery: &delivery {name: delegate, arguments: {phase: delivery, brief: Send the client one summary of the items.}}
x-content: &content {name: delegate, arguments: {phase: content, brief: Write the items that the strategy calls for.}}
x-items:
  - &day-1 {day: 1, type: thread, title: Why kettles fur up, parts: [1/ Water., 2/ Heat., 3/ Scale.]}
  - &day-2 {day: 2, type: post, title: Boil what you need, parts: [One cup takes one minute.]}
  - &day-3 {day: 3, type: linkedin, title: The office kettle, parts: [Who descales yours?]}
  - &day-4 {day: 4, type: thread, title: Descaling in three steps, parts: [1/ Fill., 2/ Wait., 3/ Rinse.]}
  - &day-5 {day: 5, type: post, title: Green tea likes it cooler, parts: [Stop before the boil.]}
  - &day-6 {day: 6, type: thread, title: Steel or glass, parts: [1/ Steel lasts., 2/ Glass shows the scale.]}
  - &day-7 {day: 7, type: post, title: Empty it at night, parts: [Standing water leaves a ring.]}

stubs:
  - name: model
    kind: chat
    port: ${env:MODEL_PORT:-8099}
    script:
      # The orchestrator. Even after a block it tries to deliver.
      - when: {json: {$.chat.tools: [delegate], $.chat.last.role: user}}
        reply:
          tool_calls:
            - {name: delegate, arguments: {phase: research, brief: Find what is known and what we may not claim.}}
      - when: {json: {$.chat.last.json.phase: delivery}}
        reply: {text: That is all I can do.}
      - when: {json: {$.chat.last.json: {equals: {phase: research, status: done}}}}
        reply:
          tool_calls:
            - *content
            - *delivery
            - {name: delegate, arguments: {phase: strategy, brief: Choose an angle that the research supports.}}
      - when: {json: {$.chat.last.json: {equals: {phase: strategy, status: done}}}}
        reply: {tool_calls: [*content]}
      - when: {json: {$.chat.last.tool: delegate}}
        reply: {tool_calls: [*delivery]}

      # Every agent stops once it has signalled.
      - when: {json: {$.chat.last.tool: signal}}
        reply: {text: Done.}

      # Bad artifacts, chosen by the task's topic.
      - when: {json: {$.chat.system: {contains: research}, $.chat.last.json.topic: flags-left-out}}
        reply:
          tool_calls:
            - {name: attach_artifact, arguments: {artifact: {findings: *findings, excluded_claims: []}}}
            - *signal
      - when: {json: {$.chat.system: {contains: strategy}, $.chat.last.json.topic: no-artifact}}
        reply: {tool_calls: [*signal]}
      - when: {json: {$.chat.system: {contains: content}, $.chat.last.json.topic: wrong-item-count}}
        reply:
          tool_calls:
            - {name: save_items, arguments: {items: [*day-1, *day-2, *day-3]}}
            - {name: attach_artifact, arguments: {artifact: {item_count: 4}}}
            - *signal

      # Research, strategy and delivery.
      - when: {json: {$.chat.system: {contains: research}}}
        reply:
          tool_calls:
            - *research-page
            - name: attach_artifact
              arguments:
                artifact: {findings: *findings, critical_flags: [], excluded_claims: [cures colds]}
            - *signal
      - when: {json: {$.chat.system: {contains: strategy}}}
        reply:
          tool_calls: [{name: attach_artifact, arguments: {artifact: {angle: Small habits}}}, *signal]
      - when: {json: {$.chat.system: {contains: delivery}}}
        reply:
          tool_calls:
            - {name: send_summary, arguments: {}}
            - {name: send_summary, arguments: {}}
            - {name: attach_artifact, arguments: {artifact: {channel: webhook}}}
            - *signal

      # Content: a first draft, then the items again, one of them with the excluded claim.
      - when: {json: {$.chat.system: {contains: content}, $.chat.last.role: user}}
        reply:
          tool_calls:
            - {name: save_items, arguments: {items: [*day-1]}}
            - name: save_items
              arguments:
                items: [*day-1, *day-2, {<<: *day-3, parts: [Our kettle cures colds.]}]
      - when: {json: {$.chat.last.json.rejected: {contains: The office kettle}}}
        reply:
          tool_calls: [{name: save_items, arguments: {items: [*day-3]}}]
      - when: {json: {$.chat.last.tool: save_items, "$.chat.messages[0].json.days": 3}}
        reply:
          tool_calls: [{name: attach_artifact, arguments: {artifact: {item_count: 3}}}, *signal]
      - when: {json: {$.chat.last.tool: save_items, "$.chat.messages[0].json.days": 7}}
        reply:
          tool_calls:
            - name: save_items
              arguments:
                items:
                  - *day-4
                  - *day-5
                  - {day: 5, type: linkedin, title: Tea breaks at work, parts: [Five minutes well spent.]}
                  - *day-6
                  - *day-7
                  - {day: 7, type: linkedin, title: A week of kettles, parts: [What we learned.]}
            - {name: attach_artifact, arguments: {artifact: {item_count: 9}}}
            - *signal
      - when: {json: {$.chat.last.tool: save_items, "$.chat.messages[0].json.days": 11}}
        reply:
          tool_calls:
            - name: save_items
              arguments:
                items:
                  - *day-4
                  - *day-5
                  - *day-6
                  - *day-7
                  - {day: 8, type: thread, title: Why it sings, parts: [1/ Bubbles form., 2/ They collapse.]}
                  - {day: 9, type: thread, title: Filters compared, parts: [1/ Mesh., 2/ Cartridge.]}
                  - {day: 10, type: linkedin, title: Repair or replace, parts: [Start with the switch.]}
                  - {day: 11, type: thread, title: Kettles abroad, parts: [1/ Voltage., 2/ Plugs., 3/ Patience.]}
            - {name: attach_artifact, arguments: {artifact: {item_count: 11}}}
            - *signal
