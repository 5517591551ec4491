from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_http_methods, require_POST

from dashboard import mail
from dashboard.access import account_of, project_view
from dashboard.models import Membership, Role
from dashboard.team import invitations
from dashboard.team import members as team
from dashboard.team.forms import InvitationForm, RoleForm
from ingest.models import Project


@require_http_methods(["GET", "HEAD", "POST"])
@project_view(to_change=Role.OWNER)
def members(request: HttpRequest, project: Project) -> HttpResponse:
    form = InvitationForm(request.POST or None)
    made = _invite(request, project, form) if form.is_valid() else {}
    context = {
        "project": project,
        "people": team.people(project),
        "roles": Role.choices,
        "invitations": invitations.pending(project),
        "days": invitations.LIFETIME.days,
        "has_mail": mail.is_configured(),
        "form": InvitationForm() if made else form,
        "made": made,
    }
    return render(request, "settings/members.html", context, status=400 if form.errors else 200)


def _invite(request: HttpRequest, project: Project, form: InvitationForm) -> dict[str, str]:
    invitation, link = invitations.create(project, account_of(request), **form.cleaned_data)
    if not (invitation.email and mail.is_configured()):
        return {"link": link}
    try:
        invitations.send(invitation, link)
    except mail.Failure as failure:
        return {"link": link, "failure": str(failure)}
    return {"link": link, "mailed_to": invitation.email}


@require_POST
@project_view(role=Role.OWNER)
def set_role(request: HttpRequest, project: Project, pk: int) -> HttpResponse:
    membership, form = get_object_or_404(project.memberships, pk=pk), RoleForm(request.POST)
    if form.is_valid():
        return _change(request, membership, Role(form.cleaned_data["role"]))
    messages.error(request, "Choose viewer, member or owner.")
    return redirect("members", project.slug)


@require_POST
@project_view(role=Role.OWNER)
def remove(request: HttpRequest, project: Project, pk: int) -> HttpResponse:
    return _change(request, get_object_or_404(project.memberships, pk=pk), None)


@require_POST
@project_view
def leave(request: HttpRequest, project: Project) -> HttpResponse:
    return _change(request, get_object_or_404(project.memberships, user=request.user), None)


def _change(request: HttpRequest, membership: Membership, role: Role | None) -> HttpResponse:
    user, project = membership.user, membership.project
    try:
        team.change(membership, role, by_instance_owner=account_of(request).is_superuser)
    except team.Refused as refusal:
        messages.error(request, str(refusal))
        return redirect("members", project.slug)
    if role is None and user == request.user:
        messages.success(request, f"You have left {project.name}.")
        return redirect("home")
    removed = f"{user} is removed. Any keys that they copied work until you revoke them."
    messages.success(request, f"{user} now has the role {role}." if role else removed)
    return redirect("members", project.slug)


@require_POST
@project_view(role=Role.OWNER)
def revoke(request: HttpRequest, project: Project, pk: int) -> HttpResponse:
    get_object_or_404(project.invitations, pk=pk).delete()
    messages.success(request, "The invitation is revoked.")
    return redirect("members", project.slug)
