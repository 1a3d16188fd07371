# What is private, and who may do what. It names no address at which a bug shows.
private:
  - id: pier-title
    title: a board page's title
    text: Sale of the north pier
    allow: [boss, bob]
    vars: {page_id: 7}
    except:
      - {path: "/admin/choose-page/**", roles: [alice], reason: an editor may link to any page}
      - {path: "/admin/api/main/pages/**", roles: [alice], reason: the sidebar's page tree reads titles there}
      - {path: "/admin/reports/page-types-usage/**", roles: [alice], reason: the report names the last page of each type}
  - {id: pier-body, title: a board page's text, text: We would settle for less, allow: [boss, bob], vars: {page_id: 7}}
  - {id: concern, title: an answer to the staff survey, text: The night shift is unsafe, allow: [boss, bob], vars: {page_id: 8}}
  - id: plan
    title: a board paper's title
    text: Redundancy plan
    allow: [boss, bob]
    vars: {document_id: 2}
    except: [{path: "/admin/documents/chooser/chosen/**", roles: [alice], reason: the chooser confirms any id with its title}]
  - {id: supplier, title: the billing setting, text: Quayside Hosting, allow: [boss]}
resources:
  # A setting always exists, so to create it is to fill it in, and to delete it is to put it back.
  - id: contact
    owner: boss
    create: {path: &contact /admin/settings/news/contact/1/, from_form: &form "form[action$='/contact/1/']", form: {hours: "${canary.hours}"}}
    read: {path: *contact, allow: [boss, alice]}
    update: {path: *contact, from_form: *form, form: {hours: "${canary.new}"}, allow: [boss, alice]}
    delete: {path: *contact, from_form: *form, form: {hours: Nine to five, donations_account: Harbour main account}, allow: [boss, alice]}
    gone: {text: {contains: Nine to five}}
    fields:
      donations_account: {write: [boss], try: Somebody's own account}
