"""A site whose pages can reach nothing else."""

from typing import TYPE_CHECKING

from okeditor.core.web.local_site import MAX_LISTED, LocalSite

if TYPE_CHECKING:
    from playwright.sync_api import BrowserContext, Route


class ClosedSite(LocalSite):
    """`refused` also lists the URLs of other origins that were asked for."""

    def serve_to(self, profile: "BrowserContext") -> None:
        # Playwright tries the latest route first, so this one gets only what the site's own does not match.
        profile.route("**/*", self._block)
        super().serve_to(profile)

    def _block(self, route: "Route") -> None:
        if len(self.refused) < MAX_LISTED:
            self.refused[route.request.url[:200]] = None
        route.abort()
