from django.urls import include, path

from agentconsole.accounts.pages import account, people, teams, tokens

urlpatterns = [
    path("", include("agentconsole.accounts.signin.urls")),
    path("account", account.overview, name="account"),
    path("invitations/<slug:secret>", account.accept_invitation, name="invitation"),
    path("people", people.index, name="people"),
    path("people/+new", people.add, name="person-add"),  # no name starts with a plus
    path("people/+sign-in", people.require_of_everyone, name="sign-in-requirement"),
    path("people/<str:name>", people.show, name="person"),
    path("people/<str:name>/disable", people.disable, name="person-disable"),
    path("people/<str:name>/enable", people.enable, name="person-enable"),
    path("people/<str:name>/invite", people.invite, name="person-invite"),
    path("people/<str:name>/reset-totp", people.reset_totp, name="person-reset-totp"),
    path("teams", teams.index, name="teams"),
    path("teams/new", teams.add, name="team-add"),
    path("teams/<int:team_id>", teams.edit, name="team-edit"),
    path("teams/<int:team_id>/remove", teams.remove, name="team-remove"),
    path("tokens", tokens.index, name="tokens"),
    path("tokens/new", tokens.create, name="token-create"),
    path("tokens/<int:token_id>/revoke", tokens.revoke, name="token-revoke"),
]
