export default function AdministrationPage() {
  return (
    <div className="page">
      <title>Administration · Lakegraph</title>
      <header className="page-header">
        <h1>Administration</h1>
      </header>
    </div>
  );
}
