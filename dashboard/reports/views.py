from typing import cast

from django.contrib import messages
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.clickjacking import xframe_options_sameorigin
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from dashboard import mail
from dashboard.access import project_view
from dashboard.models import Role
from dashboard.reports import letters, page, recipients
from dashboard.reports.models import Recipient, Report
from ingest.models import Project

# An email is all inline styles. It gets those and nothing else.
LETTER_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'; frame-ancestors 'self'; "
    "sandbox allow-top-navigation-by-user-activation"
)
Status = Recipient.Status
_reads_and_posts = require_http_methods(["GET", "HEAD", "POST"])


@project_view(to_change=Role.OWNER)
@_reads_and_posts
def reports(request: HttpRequest, project: Project) -> HttpResponse:
    now, typed, error = timezone.now(), request.POST.get("addresses", ""), ""
    if request.method == "POST":
        try:
            recipients.add(project, recipients.read_addresses(typed), _address(request), now)
        except ValueError as refusal:
            error = str(refusal)
        else:
            return redirect("reports", project.slug)
    kept = _kept(request, project)
    period = kept.period if kept else page.previewed(project, request.GET, now)
    context = page.build(project, now, request.GET.get("page")) | page.around(period, now)
    if kept:
        context["deliveries"] = kept.deliveries.select_related("recipient").order_by("recipient__address")
    context |= {"project": project, "kept": kept, "typed": typed, "error": error}
    return render(request, "reports/page.html", context, status=400 if error else 200)


@project_view
@require_safe
@xframe_options_sameorigin
def letter(request: HttpRequest, project: Project) -> HttpResponse:
    now = timezone.now()
    shown = _kept(request, project) or letters.write(project, page.previewed(project, request.GET, now), now)
    html = shown.html.replace("<head>", '<head><base target="_top">', 1)
    return HttpResponse(html, headers={"Content-Security-Policy": LETTER_POLICY})


@project_view
@require_POST
def send_test(request: HttpRequest, project: Project) -> HttpResponse:
    now, address = timezone.now(), _address(request)
    period = page.previewed(project, request.GET, now)
    if not address:
        messages.error(request, "Nothing was sent: your account has no email address.")
    else:
        written = letters.write(project, period, now)
        try:
            written._replace(subject=f"[Test] {written.subject}").send(address)
            messages.success(request, f"The mail server accepted a test for {address}.")
        except mail.Failure as failure:
            messages.error(request, f"The test failed. {failure}")
    return redirect(f"{reverse('reports', args=[project.slug])}?{period.unit}={period.key}")


@project_view(role=Role.OWNER)
@require_POST
def remove(request: HttpRequest, project: Project, pk: int) -> HttpResponse:
    recipients.move(get_object_or_404(project.recipients, pk=pk), Status.REMOVED, [Status.ACTIVE, Status.BOUNCED])
    return redirect("reports", project.slug)


@csrf_exempt  # mail providers post here with no cookie, and the signed token is the proof
@never_cache
@_reads_and_posts
def unsubscribe(request: HttpRequest, token: str) -> HttpResponse:
    recipient = recipients.with_token(token)
    if recipient and request.method == "POST":
        if "again" in request.POST:
            recipients.move(recipient, Status.ACTIVE, [Status.UNSUBSCRIBED], since=timezone.now())
        else:
            recipients.move(recipient, Status.UNSUBSCRIBED, [Status.ACTIVE, Status.BOUNCED])
        recipient.refresh_from_db()
    return render(request, "reports/unsubscribe.html", {"recipient": recipient}, status=200 if recipient else 404)


def _kept(request: HttpRequest, project: Project) -> Report | None:
    if "sent" not in request.GET:
        return None
    return get_object_or_404(project.reports.exclude(subject=""), week=page.period_in(request.GET, "sent", project).key)


def _address(request: HttpRequest) -> str:
    return cast(User, request.user).email
