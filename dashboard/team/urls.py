from django.urls import path

from dashboard.views import account, invitation, keys, members, passwords, projects

urlpatterns = [
    path("account", account.account, name="account"),
    path("password", passwords.forgotten, name="password-forgotten"),
    path("password/<uidb64>/<token>", passwords.SetPassword.as_view(), name="password-set"),
    path("join/<str:token>", invitation.invitation, name="invitation"),
    path("projects/new", projects.new, name="project-new"),
    path("p/<slug:slug>/settings", projects.general, name="settings"),
    path("p/<slug:slug>/settings/retention", projects.retention, name="retention"),
    path("p/<slug:slug>/settings/delete", projects.delete, name="project-delete"),
    path("p/<slug:slug>/keys", keys.keys, name="keys"),
    path("p/<slug:slug>/keys/<int:pk>/revoke", keys.revoke, name="key-revoke"),
    path("p/<slug:slug>/members", members.members, name="members"),
    path("p/<slug:slug>/members/leave", members.leave, name="member-leave"),
    path("p/<slug:slug>/members/<int:pk>/role", members.set_role, name="member-role"),
    path("p/<slug:slug>/members/<int:pk>/remove", members.remove, name="member-remove"),
    path("p/<slug:slug>/members/invitations/<int:pk>/revoke", members.revoke, name="invitation-revoke"),
]
