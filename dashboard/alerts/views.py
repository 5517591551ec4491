from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST

from dashboard import mail
from dashboard.access import project_view
from dashboard.alerts import sending
from dashboard.alerts.forms import DestinationForm
from dashboard.alerts.models import Alert, Destination
from dashboard.models import Role
from ingest.models import Project

RECENT_ALERTS = 30


@project_view(role=Role.OWNER)
def alerts(request: HttpRequest, project: Project) -> HttpResponse:
    kind = request.GET.get("kind", "")
    new = Destination(project=project, kind=kind if kind in Destination.Kind.values else Destination.Kind.EMAIL)
    form = DestinationForm(request.POST if request.method == "POST" else None, instance=new)
    if form.is_valid():
        form.save()
        messages.success(request, f"Added {new.name}. Send it a test to be sure.")
        if new.kind == Destination.Kind.WEBHOOK:
            request.session[f"webhook-{project.pk}"] = new.pk
        return redirect("alerts", project.slug)
    history = Alert.objects.filter(destination__project=project).select_related("destination").order_by("-pk")
    context = {
        "project": project,
        "form": form,
        "kinds": Destination.Kind.choices,
        "destinations": project.destinations.order_by("pk"),
        "history": history[:RECENT_ALERTS],
        "can_mail": mail.is_configured(),
        "new_webhook": project.destinations.filter(pk=request.session.pop(f"webhook-{project.pk}", None)).first(),
    }
    return render(request, "alerts/page.html", context)


@project_view(role=Role.OWNER)
def edit(request: HttpRequest, project: Project, pk: int) -> HttpResponse:
    destination = get_object_or_404(project.destinations, pk=pk)
    form = DestinationForm(request.POST if request.method == "POST" else None, instance=destination)
    if form.is_valid():
        form.save()
        messages.success(request, f"Saved {destination.name}.")
        return redirect("alerts", project.slug)
    return render(request, "alerts/edit.html", {"project": project, "form": form})


@project_view(role=Role.OWNER)
@require_POST
def remove(request: HttpRequest, project: Project, pk: int) -> HttpResponse:
    destination = get_object_or_404(project.destinations, pk=pk)
    destination.delete()
    messages.success(request, f"Removed {destination.name}.")
    return redirect("alerts", project.slug)


@project_view(role=Role.OWNER)
@require_POST
def send_test(request: HttpRequest, project: Project, pk: int) -> HttpResponse:
    destination = get_object_or_404(project.destinations, pk=pk)
    if error := sending.send_test(destination, timezone.now()):
        messages.error(request, f"The test did not reach {destination.name}. {error}")
    else:
        messages.success(request, f"Sent a test to {destination.name}.")
    return redirect("alerts", project.slug)
