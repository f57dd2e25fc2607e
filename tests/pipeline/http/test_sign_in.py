"""Signing in and out, in real Chromium."""

from urllib.parse import quote

import pytest
from fastapi.responses import HTMLResponse, Response
from playwright.sync_api import expect

from pipeline.http.site import Site
from tests.support.browser import chromium, tab

TOKEN = '100%-sure%41"and/long-enough'
HOME = '<script type="module" src="/main.js"></script><header></header><h2>Inside</h2>'
SCRIPT = """
    import { SignOut } from "/look/session.js";
    import { html, render } from "/look/ui.js";
    render(html`<${SignOut} />`, document.querySelector("header"));
"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def site():
    site = Site("127.0.0.1:0", TOKEN, token_setting="web.token", title="test")
    site.app.get("/")(lambda: HTMLResponse(HOME))
    site.app.get("/main.js")(lambda: Response(SCRIPT, media_type="text/javascript"))
    site.start()
    yield site
    site.stop()


def type_token(page, token):
    page.get_by_placeholder("Token").fill(token)
    page.get_by_role("button", name="Sign in").click()


@pytest.mark.parametrize("linked", [TOKEN, quote(TOKEN, safe="")], ids=["pasted", "escaped"])
def test_a_link_works_in_an_open_tab_and_always_leaves_the_address_bar(browser, site, linked):
    with tab(browser, f"{site.url}#zones") as page:
        for _signed_in_already in (False, True):
            page.goto(f"{site.url}#token={linked}")
            expect(page.get_by_role("button", name="Sign out")).to_be_visible()
            expect(page).to_have_url(f"{site.url}#zones")
        another = page.context.new_page()
        another.goto(f"{site.url}#token={linked}")
        expect(another).to_have_url(site.url)


def test_signing_out_locks_this_browser_and_no_other(browser, site):
    link = f"{site.url}#token={TOKEN}"
    with tab(browser, link, has_touch=True) as leaving, tab(browser, link) as staying:
        expect(staying.get_by_text("Inside")).to_be_visible()
        leaving.get_by_role("button", name="Sign out").tap()
        expect(leaving.get_by_placeholder("Token")).to_be_visible()
        assert leaving.request.get(site.url).status == 401
        assert staying.request.get(site.url).status == 200


def test_no_connection_is_not_a_wrong_token(browser, site):
    with tab(browser, site.url) as page:
        for wrong in ("wrong", "не тот"):
            page.reload()
            type_token(page, wrong)
            expect(page.get_by_role("alert")).to_have_text("That token was not accepted.")
        site.stop()
        type_token(page, TOKEN)
        expect(page.get_by_role("alert")).to_have_text("There is no connection to the server.")
