def test_an_unknown_page_is_a_page_and_an_unknown_route_is_problem_details(db, client):
    page, route = client.get("/nowhere"), client.get("/api/v1/nowhere")

    assert (page.status_code, route.status_code) == (404, 404)
    assert "There is nothing at this address." in page.text
    assert route["Content-Type"] == "application/problem+json"
    assert route.json()["title"] == "Not found"


def test_healthz_needs_no_token(db, client):
    assert client.get("/healthz").status_code == 200
