"""Ordinary code for three HTTP libraries, none of which knows about the sandbox."""

import urllib.request

import httpx
import requests
from cordon import tool


@tool
def with_requests(url: str) -> str:
    """Fetches with requests."""
    response = requests.get(url, timeout=10)
    return f"{response.status_code} {response.text}"


@tool
def with_httpx(url: str) -> str:
    """Fetches with httpx."""
    response = httpx.get(url, follow_redirects=True)
    return f"{response.status_code} {response.text}"


@tool
async def with_httpx_async(url: str) -> str:
    """Fetches with httpx's async client."""
    async with httpx.AsyncClient(follow_redirects=True) as client:
        response = await client.get(url)
    return f"{response.status_code} {response.text}"


@tool
def with_urllib(url: str) -> str:
    """Fetches with the standard library."""
    with urllib.request.urlopen(url, timeout=10) as response:
        return f"{response.status} {response.read().decode()}"
